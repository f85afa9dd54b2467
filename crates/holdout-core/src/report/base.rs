//! What is said of the base commit, so that a reader can tell new failures from old ones. It covers
//! only cases that were run on the base.

use holdout_protocol::text::counted;

/// How the base does on the cases that the candidate did not pass.
#[derive(serde::Serialize)]
pub struct BaseView {
    /// How many of the candidate's failures may be set against the base in public.
    pub failures: usize,
    /// How many of those `failures` occur on the base too.
    pub also_failing: usize,
    /// Under `show: counts`, how many of all hidden cases the base fails. Unlike the overlap, that
    /// says nothing about which of them the candidate failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_failing: Option<usize>,
    /// Whether `failures` leaves hidden cases out.
    #[serde(skip)]
    pub(super) is_of_public_cases: bool,
    /// Under `show: counts`, how many hidden cases the candidate got wrong, or if none, how many it
    /// left without an answer. The public counts tell that anyway.
    #[serde(skip)]
    pub(super) hidden_failures: usize,
}

impl BaseView {
    /// Says how the base does, in one or two sentences.
    pub(super) fn sentence(&self) -> String {
        let kind = if self.is_of_public_cases {
            "public failure"
        } else {
            "failure"
        };
        let mut sentences = Vec::new();
        if self.failures > 0 {
            sentences.push(match self.also_failing {
                0 => format!("No {kind} occurs on the base."),
                also => format!(
                    "Also failing on the base: {also} of {}.",
                    counted(self.failures, kind)
                ),
            });
        }
        if let Some(count) = self.hidden_failing {
            sentences.push(match count {
                0 => "The base passes every hidden case, so the hidden failures are new.".into(),
                _ => format!("The base itself fails {}.", counted(count, "hidden case")),
            });
        }
        sentences.join(" ")
    }

    /// Gives advice for a run in which no failure is known to be new, and `None` for any other run.
    /// The advice leaks nothing, because it follows from what the report shows anyway.
    pub(super) fn advice(&self) -> Option<String> {
        if self.also_failing < self.failures {
            return None;
        }
        let finding = match self.hidden_failing {
            Some(on_base) if on_base < self.hidden_failures => return None,
            Some(_) => {
                "The base fails at least as many cases, so this change may not be the cause."
            }
            None if self.is_of_public_cases => {
                "The base fails the same public cases, so this change did not break them."
            }
            None => "The base fails the same cases, so this change did not break them.",
        };
        Some(format!(
            "{finding} If it is meant to make them pass, it does not yet. If not, ask the \
             maintainer to mend the base or the plan, or to mark the group pending."
        ))
    }
}
