//! Chooses requests that show what a recorded write has done. Tests often look into the database
//! instead, and their scenario would then pass although the write is lost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use holdout_protocol::http::{HttpStep, MAX_STEPS, Request, Scenario};

/// This many of the commonest reads are added, and as many of those nearest to the write's path.
const READS_OF_A_KIND: usize = 2;

/// The paths that the tests have read without a capture, each with how often.
pub(super) struct Reads(BTreeMap<String, usize>);

impl Reads {
    /// Takes all recorded steps, each with its status.
    pub(super) fn of<'a>(steps: impl Iterator<Item = (&'a HttpStep, &'a Option<u16>)>) -> Self {
        let mut counts = BTreeMap::new();
        for (HttpStep { request, .. }, status) in steps {
            if request.method == "GET" && *status == Some(200) && !request.path.contains("{{") {
                *counts.entry(request.path.clone()).or_default() += 1;
            }
        }
        Self(counts)
    }

    /// Gives the steps to add to a scenario, if it ends with a write.
    pub(super) fn after(&self, scenario: &Scenario) -> Vec<HttpStep> {
        let last = scenario.steps.last().map(|step| &step.request);
        let Some(write) = last.filter(|it| is_write(it)) else {
            return Vec::new();
        };
        let mut paths: Vec<_> = self.0.keys().collect();
        paths.sort_by_key(|path| Reverse(self.0[*path]));
        if let Some(others) = paths.get_mut(READS_OF_A_KIND..) {
            others.sort_by_key(|path| {
                let segments = path.split('/').zip(write.path.split('/'));
                Reverse(segments.take_while(|(own, other)| own == other).count())
            });
        }
        let mut headers = write.headers.clone();
        headers.retain(|(name, _)| name != "content-type");
        let read = |path: &String| HttpStep {
            request: Request {
                method: "GET".to_owned(),
                path: path.clone(),
                headers: headers.clone(),
                ..Request::default()
            },
            ..HttpStep::default()
        };
        let room = (MAX_STEPS - scenario.steps.len()).min(2 * READS_OF_A_KIND);
        paths.into_iter().take(room).map(read).collect()
    }
}

pub(super) fn is_write(request: &Request) -> bool {
    !["GET", "HEAD", "OPTIONS"].contains(&&*request.method)
}
