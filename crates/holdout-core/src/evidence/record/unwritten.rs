//! Makes the line of one event, and leaves parts of it out where a record has little room.

use std::collections::BTreeMap;

use holdout_protocol::answer::{Answer, Assertion, AssertionOutcome, Availability, Observation};
use holdout_protocol::value::{Secrets, Value};

use super::fields::{Written, micros, typed};
use super::forms::{self, Kept};
use crate::evidence::event::{Binding, Event, Role, TestEvent};

/// How the run judged each assertion of a case.
pub(super) type Outcomes = BTreeMap<Assertion, AssertionOutcome>;

/// An event's line, made before its answer is compared and dropped.
pub struct Unwritten {
    /// The name of the event in the record.
    name: &'static str,
    fields: Written,
    /// `None` for a line that has no observation.
    kept: Option<Kept>,
}

impl Unwritten {
    /// Makes the line of an event. Gives `None` for an event that is only for the progress bar, or
    /// only for `holdout verify`, which keeps no record.
    pub fn of(event: &Event, secrets: &Secrets) -> Option<Self> {
        Some(match event {
            Event::Stage(_) | Event::SuiteExited(_) => return None,
            Event::Changes(changes) => Self::named("changes").with("changes", typed(changes)),
            Event::Packages(packages) => Self::named("packages").with("packages", typed(packages)),
            Event::LinesRun(lines) => Self::named("lines_run").with("lines", typed(lines)),
            Event::AnswerApproved(id) => {
                Self::named("answer_approved").with("case", id.to_string())
            }
            Event::Bound(binding) => Self::of_binding(binding),
            Event::Shard(share) => Self::named("shard").with("share", share.to_string()),
            Event::Merged { base } => Self::named("merged").with_optional("base", base.as_deref()),
            Event::Proved(proof) => Self::named("proved").with("proof", typed(proof)),
            Event::Note(note) => Self::named("note").with("text", note.as_str()),
            Event::Log(log) => Self::named("log")
                .with("title", log.title.as_str())
                .with("output", forms::text(&log.text)),
            Event::ReferenceAnswered(answers) => {
                Self::named("supplied").with_all(forms::reference_answers(answers, secrets))
            }
            Event::Gaps(gaps) => Self::named("gaps")
                .with("case", gaps.first.to_string())
                .with("replaced", typed(&gaps.replaced))
                .with("partly_answered", typed(&gaps.partly_answered)),
            Event::Rechecked { cases, finding } => {
                let ids: Value = cases.iter().map(|id| id.to_string().into()).collect();
                Self::named("rechecked")
                    .with("cases", ids)
                    .with("finding", typed(finding))
            }
            Event::Shrunk {
                reference_answers,
                observation,
            } => Self::named("shrunk")
                .with_all(forms::reference_answers(reference_answers, secrets))
                .with_observation(observation, secrets),
            Event::Asked {
                role,
                id,
                taken,
                observation,
            } => {
                let name = match role {
                    Role::Candidate => "case",
                    Role::Base => "base_case",
                };
                Self::named(name)
                    .with("case", id.to_string())
                    .with("taken", micros(*taken))
                    .with_observation(observation, secrets)
            }
            Event::Tests { group, event } => Self::of_test_event(event).with("group", typed(group)),
            Event::JudgeResponded {
                id,
                round,
                salt,
                response,
            } => Self::named("heard")
                .with("case", id.to_string())
                .with("round", typed(round))
                .with("nonce", salt.as_str())
                .with("hearing", typed(response)),
            Event::Failed(error) => Self::named("failed")
                .with("reason", typed(&error.reason))
                .with("cause", error.cause.as_str())
                .with("advice", error.advice.as_str()),
            Event::BuildFailed => Self::named("build_failed"),
            Event::LoadFailed => Self::named("load_failed"),
            Event::BudgetSpent => Self::named("budget_spent"),
            Event::StoppedEarly => Self::named("stopped_early"),
            Event::BaseCompared => Self::named("base_compared"),
            Event::SourceUnchanged => Self::named("source_unchanged"),
            Event::CleanedUp => Self::named("cleaned_up"),
        })
    }

    /// Tells whether the line may be left out whole. A shrunk input is no part of the verdict.
    pub(super) fn is_dispensable(&self) -> bool {
        self.name == "shrunk"
    }

    /// Leaves out what the container printed.
    pub(super) fn omit_output(&mut self) {
        if let Some(kept) = &mut self.kept {
            self.fields.retain(|(key, _)| *key != "output");
            kept.output = Availability::Omitted;
        }
    }

    /// Replaces a wrong answer by a note of how it was wrong, and leaves out the arguments of the
    /// tool calls of a case that did not pass.
    pub(super) fn omit_failures(&mut self, outcomes: &Outcomes) {
        for (key, value) in &mut self.fields {
            match *key {
                "answer" => {
                    if let Some(&AssertionOutcome::Failed(wrong)) = outcomes.get(&Assertion::Answer)
                        && let Some(kept) = &mut self.kept
                    {
                        *value = forms::answer(&Answer::Dropped(wrong));
                        kept.answer = Availability::Omitted;
                    }
                }
                "calls" | "other_calls" if !all_held(outcomes) => forms::omit_arguments(value),
                _ => {}
            }
        }
    }

    /// Gives all the fields of the line but its time.
    pub(super) fn to_fields(&self, outcomes: Option<&Outcomes>) -> Written {
        let mut fields = vec![("event", self.name.into())];
        fields.extend(self.fields.iter().cloned());
        if let Some(kept) = &self.kept {
            fields.push(("fields", typed(kept)));
        }
        if let Some(outcomes) = outcomes {
            fields.push(("assertions", typed(outcomes)));
        }
        fields
    }

    fn of_binding(binding: &Binding) -> Self {
        let approvals = &binding.approvals;
        Self::named("bound")
            .with("head", binding.head.as_str())
            .with("tree", binding.tree.to_string())
            .with("image", binding.image.as_str())
            .with_optional("base", binding.base.as_deref())
            .with_optional("packages", binding.packages.as_deref())
            .with_optional("tree_is_head", binding.is_head.map(Value::Bool))
            .with_optional(
                "approvals",
                (!approvals.is_empty()).then(|| typed(approvals)),
            )
    }

    fn of_test_event(event: &TestEvent) -> Self {
        match event {
            TestEvent::Found(test) => Self::named("test_found").with("test", typed(test)),
            TestEvent::SortingEnded { fails_control } => {
                Self::named("tests_sorted").with("fails_control", Value::Bool(*fails_control))
            }
            TestEvent::Ran {
                role,
                way,
                id,
                result,
            } => {
                let name = match role {
                    Role::Candidate => "test",
                    Role::Base => "base_test",
                };
                Self::named(name)
                    .with("id", id.as_str())
                    .with("way", typed(way))
                    .with("outcome", typed(&result.outcome))
                    .with("reason", result.reason.as_str())
                    .with("output", forms::text(&result.text))
                    .with_optional("line", result.line.as_ref().map(typed))
            }
            TestEvent::Reviewed(review) => {
                Self::named("tests_reviewed").with("review", typed(review))
            }
            TestEvent::Log(log) => Self::named("tests_log")
                .with("title", log.title.as_str())
                .with("output", forms::text(&log.text)),
        }
    }

    fn named(name: &'static str) -> Self {
        Self {
            name,
            fields: Vec::new(),
            kept: None,
        }
    }

    fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.fields.push((key, value.into()));
        self
    }

    fn with_optional(self, key: &'static str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    fn with_all(mut self, fields: Written) -> Self {
        self.fields.extend(fields);
        self
    }

    fn with_observation(mut self, observation: &Observation, secrets: &Secrets) -> Self {
        let (fields, kept) = forms::observation(observation, secrets);
        self.kept = Some(kept);
        self.with_all(fields)
    }
}

pub(super) fn all_held(outcomes: &Outcomes) -> bool {
    outcomes
        .values()
        .all(|&outcome| outcome == AssertionOutcome::Held)
}
