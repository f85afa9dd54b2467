//! Takes the plan's secrets out of those words of an event that are only shown.

use holdout_protocol::proof::Proof;
use holdout_protocol::value::Secrets;

use super::event::Event;

impl Event {
    /// Redacts the words that are only shown. An answer is left as it is, because it can be
    /// redacted only after it has been compared.
    pub fn with_words_redacted(mut self, secrets: &Secrets) -> Self {
        match &mut self {
            Self::Note(note) => *note = secrets.string(note),
            Self::Log(log) => {
                log.title = secrets.string(&log.title);
                log.text = secrets.text(&log.text);
            }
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
