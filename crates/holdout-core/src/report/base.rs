//! What is said of the base. It covers only cases that were run on the base.

use holdout_protocol::text::counted;

/// How the base does on the cases that the candidate missed.
#[derive(serde::Serialize)]
pub struct BaseView {
    /// The failures that may be counted in public, and how many of those fail on the base too.
    pub failures: usize,
    pub also_failing: usize,
    /// Under `show: counts`, how many of all hidden cases the base fails. Unlike the overlap, that says nothing
    /// about which of them the candidate failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_failing: Option<usize>,
    /// Whether `failures` leaves hidden cases out.
    #[serde(skip)]
    pub(super) is_of_public_cases: bool,
    /// Under `show: counts`, how many hidden cases were wrong or else had no answer, which the counts tell anyway.
    #[serde(skip)]
    pub(super) hidden_missed: usize,
}

impl BaseView {
    pub(super) fn sentence(&self) -> String {
        let kind = if self.is_of_public_cases {
            "public failure"
        } else {
            "failure"
        };
        let overlap = (self.failures > 0).then(|| match self.also_failing {
            0 => format!("No {kind} occurs on the base."),
            also => format!(
                "Also failing on the base: {also} of {}.",
                counted(self.failures, kind)
            ),
        });
        let hidden = self.hidden_failing.map(|count| match count {
            0 => "The base passes every hidden case, so the hidden failures are new.".to_owned(),
            _ => format!("The base itself fails {}.", counted(count, "hidden case")),
        });
        overlap
            .into_iter()
            .chain(hidden)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Advice for a run in which no failure is known to be new. It follows from what the report shows anyway.
    pub(super) fn advice(&self) -> Option<String> {
        if self.also_failing < self.failures {
            return None;
        }
        let finding = match self.hidden_failing {
            Some(on_base) if on_base < self.hidden_missed => return None,
            Some(_) => {
                "The base fails at least as many cases, so this change may not be the cause."
            }
            None if self.is_of_public_cases => {
                "The base fails the same public cases, so this change did not break them."
            }
            None => "The base fails the same cases, so this change did not break them.",
        };
        Some(format!(
            "{finding} If it is meant to make them pass, it does not yet. If not, ask the maintainer to mend the base \
             or the plan, or to mark the group pending."
        ))
    }
}
