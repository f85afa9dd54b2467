//! Takes the plan's secrets out of those words of an event that are only shown.

use holdout_protocol::proof::Proof;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::Secrets;

use super::event::{Event, Log, TestEvent};

impl Event {
    /// Redacts the words that are only shown. An answer is left as it is, because it can be
    /// redacted only after it has been compared.
    pub fn with_words_redacted(mut self, secrets: &Secrets) -> Self {
        match &mut self {
            Self::Note(note) => *note = secrets.string(note),
            Self::Changes(changes) => {
                for file in &mut changes.files {
                    file.path = secrets.string(&file.path);
                }
            }
            Self::LinesRun(lines) => {
                for range in &mut lines.ranges {
                    range.path = secrets.string(&range.path);
                }
            }
            Self::Log(log) => redact_log(log, secrets),
            Self::Tests { event, .. } => redact_test_event(event, secrets),
            Self::Failed(error) => error.cause = secrets.string(&error.cause),
            Self::Proved(proof) => redact_proof(proof, secrets),
            // Only the words about a mishap are redacted. A judge is told no secret, so redacting
            // its answer could only spoil that answer.
            Self::JudgeResponded { response, .. } if response.mishap.is_some() => {
                response.transcript = secrets.string(&response.transcript);
            }
            _ => {}
        }
        self
    }
}

fn redact_log(log: &mut Log, secrets: &Secrets) {
    log.title = secrets.string(&log.title);
    log.text = secrets.text(&log.text);
}

fn redact_test_event(event: &mut TestEvent, secrets: &Secrets) {
    // A reason may have been cut in the middle of a secret.
    let reason_of = |reason: &str| {
        let text = ForeignText::restored(reason, u64::from(reason.ends_with('…')));
        secrets.text(&text).stored().0
    };
    match event {
        TestEvent::Found(test) => {
            test.id = secrets.string(&test.id);
            test.file = secrets.string(&test.file);
            test.reason = reason_of(&test.reason);
        }
        TestEvent::Ran { id, result, .. } => {
            *id = secrets.string(id);
            result.reason = reason_of(&result.reason);
            result.text = secrets.text(&result.text);
        }
        TestEvent::Reviewed(review) => {
            let own = review.own.iter_mut().map(|test| &mut test.id);
            let effects = review.offered.iter_mut().chain(&mut review.granted);
            for id in own.chain(effects.map(|effect| &mut effect.id)) {
                *id = secrets.string(id);
            }
            // Each explanation was redacted before it was escaped.
            for failure in &mut review.failures {
                failure.id = secrets.string(&failure.id);
                failure.file = secrets.string(&failure.file);
                failure.reason = reason_of(&failure.reason);
            }
        }
        TestEvent::Log(log) => redact_log(log, secrets),
        TestEvent::SortingEnded { .. } => {}
    }
}

fn redact_proof(proof: &mut Proof, secrets: &Secrets) {
    if let Some(environment) = proof.profile.get_mut("Env")
        && let Some(variables) = environment.as_array_mut()
    {
        for variable in variables {
            *variable = secrets.string(variable.as_str().unwrap_or_default()).into();
        }
    }
    for canary in &mut proof.canaries {
        canary.detail = secrets.string(&canary.detail);
    }
}
