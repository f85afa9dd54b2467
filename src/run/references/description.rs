//! Gets a reference's OpenAPI description, and says which of its operations go untested.
//!
//! The description is never the candidate's, which could otherwise drop an operation from it.

use std::collections::BTreeSet;

use holdout_core::evidence::Event;
use holdout_core::inputs::Api;
use holdout_core::plan::{Generate, Show};
use holdout_protocol::answer::Answer;
use holdout_protocol::error::RunError;
use holdout_protocol::http::{HttpStep, Request, Scenario};
use holdout_protocol::question::{Input, Question};
use holdout_protocol::text::{counted, quoted, shortened};
use holdout_sandbox::engine::blocking;

use super::group_collector::GroupCollector;

impl GroupCollector<'_> {
    /// Reads the description that the group names, if it names one.
    pub(super) async fn read_description(
        &self,
        generate: &Generate,
    ) -> Result<Option<Api>, RunError> {
        let Some(place) = &generate.openapi else {
            return Ok(None);
        };
        let bytes = if place.starts_with('/') {
            self.served_description(place, &generate.template.question)
                .await?
        } else {
            let tree = self
                .session
                .reference_tree(&self.reference.origins[0])
                .await?;
            let mut files = tree.contents(|path, _| path == place.as_bytes());
            files.next().map(|(_, content)| content)
        };
        let read = match bytes {
            Some(bytes) => blocking(move || Ok(Api::read(&bytes))).await?,
            None => Err("is not there".to_owned()),
        };
        read.map(Some).map_err(|why| {
            let how = format!("has no usable description: {} {why}", quoted(place));
            self.unusable(
                &how,
                "Correct generate.openapi in the plan, or mend the description.",
            )
        })
    }

    /// Emits a note on the operations that no request was drawn for, and one on those that the
    /// reference never accepted.
    pub(super) fn note_untested_operations(&self, api: &Api, accepted: &BTreeSet<String>) {
        let run = self.session.run;
        let group = run.group_in_words(self.group, self.visibility);
        let listed = |names: &[String]| shortened(&names.join(", "), 600);
        if !api.left_out.is_empty() {
            self.session.emit(Event::Note(format!(
                "In {group}, no request can be generated for {}: {}.",
                counted(api.left_out.len(), "operation"),
                listed(&api.left_out)
            )));
        }
        let refused: Vec<_> = api.names().filter(|it| !accepted.contains(it)).collect();
        let may_count = self.reference.is_the_base() && self.session.plan().show > Show::Verdict;
        let which = if run.may_detail(self.visibility) {
            format!(": {}", listed(&refused))
        } else if may_count {
            String::new()
        } else {
            return;
        };
        // A shard has only a part of the requests.
        if !refused.is_empty() && !run.options.is_shard() {
            self.session.emit(Event::Note(format!(
                "In {group}, the reference accepted no generated request for {} of {}{which}. \
                 Raise count, or write a scenario that signs in and makes their data.",
                refused.len(),
                counted(api.names().count(), "operation"),
            )));
        }
    }

    async fn served_description(
        &self,
        path: &str,
        template: &Question,
    ) -> Result<Option<Vec<u8>>, RunError> {
        let request = Request {
            method: "GET".to_owned(),
            path: path.to_owned(),
            follows_redirects: true,
            ..Request::default()
        };
        let scenario = Scenario {
            steps: vec![HttpStep {
                request,
                ..HttpStep::default()
            }],
            ..Scenario::default()
        };
        let question = Question {
            input: Input::Scenario(Box::new(scenario)),
            ..template.clone()
        };
        let Ok(Answer::Scenario(mut transcript)) = self
            .reference_set
            .ask_once(self.reference, &question)
            .await?
            .result
        else {
            return Ok(None);
        };
        let response = transcript.trips.pop().and_then(|trip| trip.response);
        Ok(response
            .filter(|it| it.status == 200)
            .map(|it| it.message.body))
    }
}

/// Gives the operations that the first of these answers accepted.
pub(super) fn accepted_operations(api: &Api, answers: &[Answer]) -> Vec<String> {
    let first = answers.iter().flat_map(Answer::transcripts).take(1);
    first
        .flat_map(|transcript| &transcript.trips)
        .filter(|trip| trip.response.as_ref().is_some_and(|it| it.status < 400))
        .filter_map(|trip| api.name_of(&trip.request))
        .collect()
}
