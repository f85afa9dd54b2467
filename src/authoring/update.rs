//! Finds the written expectations that new code would change, and rewrites those that the owner accepts.

use std::cell::RefCell;

use holdout_core::cases::{CaseId, expectation_of};
use holdout_core::plan::{CHECK_KEYS, Case, Check, Expectation, Plan, Protocol};
use holdout_core::{cases, verdict};
use holdout_protocol::answer::{Answer, NoAnswer, Reply};
use holdout_protocol::error::RunError;
use holdout_protocol::value::{TextPattern, Value};

use super::editor::{Editor, Step};
use super::twice;
use crate::run::Session;

pub(crate) struct Change {
    pub(crate) id: CaseId,
    /// The error says why the case cannot be rewritten.
    pub(crate) edits: Result<Vec<Edit>, &'static str>,
}

pub(crate) struct Edit {
    pub(crate) step: Option<usize>,
    /// `None` for a step that had no expectation.
    pub(crate) old: Option<(&'static str, Value)>,
    pub(crate) new: (&'static str, Value),
}

/// With `either`, an edit keeps the old answers right too.
pub(crate) async fn changes(session: &Session<'_>, either: bool) -> Result<Vec<Change>, RunError> {
    let plan = session.plan();
    let ids: Vec<_> = cases::of_kind(plan, holdout_core::plan::GroupKind::Counted)
        .filter(|id| !id.needs_reference(plan))
        .collect();
    let questions = ids
        .iter()
        .map(|id| id.planned(plan).question.clone())
        .collect();
    let keep = |at: usize, seen| verdict::answer_if_well_called(ids[at].planned(plan), plan, seen);
    let outcomes = twice::ask(session, questions, true, keep).await?.outcomes;
    let change = |(id, outcomes): (CaseId, [twice::RepeatedAnswer; 2])| {
        let case = id.planned(plan);
        let passes = |case: &Case, answer: &Answer| {
            verdict::passes(case, plan.setting.runtime, answer.clone())
        };
        let edits = match outcomes {
            [Ok(first), Ok(second)] if passes(case, &first) && passes(case, &second) => {
                return None;
            }
            [Ok(Answer::Entries(_)), _] => {
                Err("the package's import and require entry points answer differently")
            }
            [Ok(first), Ok(second)] => {
                match expectation_of(&case.question.input, &first, |_| true)
                    .map(|new| with(case, new))
                {
                    Some(new) if passes(&new, &second) => edits(plan, case, &new, &first, either),
                    Some(_) => Err("two runs of the new code gave different answers"),
                    None => Err("the new code's result cannot be written"),
                }
            }
            [Err(NoAnswer::Unscripted), _] | [_, Err(NoAnswer::Unscripted)] => {
                Err("its calls have to be changed by hand")
            }
            _ => Err("the new code crashes or hangs on it"),
        };
        Some(Change { id, edits })
    };
    Ok(ids.into_iter().zip(outcomes).filter_map(change).collect())
}

impl Change {
    pub(crate) fn apply(&self, plan: &Plan, editor: &mut Editor) -> Result<(), RunError> {
        for Edit {
            step,
            old,
            new: (key, value),
        } in self.edits.iter().flatten()
        {
            let mut path = vec![
                Step::Key("groups"),
                Step::Index(self.id.group),
                Step::Key("cases"),
                Step::Index(self.id.index),
            ];
            path.drain(
                ..if plan.protocol == Protocol::JsonRpc {
                    2
                } else {
                    0
                },
            );
            path.extend(
                step.iter()
                    .flat_map(|&step| [Step::Key("steps"), Step::Index(step)]),
            );
            let holder = path
                .iter()
                .try_fold(editor.root(), |holder, step| match *step {
                    Step::Key(key) => holder.get(key),
                    Step::Index(index) => holder.as_list()?.get(index),
                });
            let holder = holder
                .ok_or_else(|| RunError::bug("a case is not where it was read"))?
                .clone();
            // A list of one reads as `expected`, so the old key is looked up.
            let written = CHECK_KEYS.into_iter().find(|key| holder.get(key).is_some());
            match old.as_ref().and_then(|(old, _)| {
                if *old == "args_after" {
                    Some(*old)
                } else {
                    written
                }
            }) {
                Some(old) => editor.replace_field(&path, old, key, value.clone())?,
                None => {
                    let fields = holder.as_object().unwrap_or_default().iter().cloned();
                    editor.set(
                        &path,
                        Value::Object(fields.chain([((*key).into(), value.clone())]).collect()),
                    )?;
                }
            }
        }
        Ok(())
    }
}

fn with(case: &Case, expectation: Expectation) -> Case {
    Case::new(case.question.clone(), expectation, case.comparison.clone())
}

fn edits(
    plan: &Plan,
    old: &Case,
    new: &Case,
    answer: &Answer,
    either: bool,
) -> Result<Vec<Edit>, &'static str> {
    if either && plan.protocol == Protocol::JsonRpc {
        return Err("a node-json-rpc-v1 plan has no one_of; convert it with holdout plan import");
    }
    // A case holds all its steps, so making a new one for each step's check would take quadratic time.
    let trial = RefCell::new(with(old, Expectation::Returns));
    let passes = |expectation, answer| {
        trial.borrow_mut().expectation = expectation;
        verdict::passes(&trial.borrow(), plan.setting.runtime, answer)
    };
    let check_passes = |check: &Check, reply: &Reply| {
        passes(
            Expectation::Call {
                check: check.clone(),
                args_after: None,
            },
            Answer::Call {
                reply: reply.clone(),
                args_after: None,
            },
        )
    };
    let edit = |step, old: Option<&Check>, new: Option<&Check>, reply: &Reply| {
        let new = new.ok_or("the new code's result cannot be written")?;
        Ok(Edit {
            step,
            old: old.map(Check::written),
            new: replacement(old, new, reply, either)?.written(),
        })
    };
    match (&old.expectation, &new.expectation, answer) {
        (
            Expectation::Call { check, args_after },
            Expectation::Call {
                check: new_check,
                args_after: new_args,
            },
            Answer::Call { reply, .. },
        ) => {
            let mut edits = Vec::from_iter(
                (!check_passes(check, reply))
                    .then(|| edit(None, Some(check), Some(new_check), reply))
                    .transpose()?,
            );
            let only_args = Expectation::Call {
                check: new_check.clone(),
                args_after: args_after.clone(),
            };
            if let Some((old, new)) = args_after
                .clone()
                .zip(new_args.clone())
                .filter(|_| !passes(only_args, answer.clone()))
            {
                (!either)
                    .then_some(())
                    .ok_or("args_after cannot hold two values")?;
                edits.push(Edit {
                    step: None,
                    old: Some(("args_after", old)),
                    new: ("args_after", new),
                });
            }
            Ok(edits)
        }
        (Expectation::Steps(checks), Expectation::Steps(new_checks), Answer::Steps(replies)) => {
            let steps = checks.iter().zip(new_checks).zip(replies).enumerate();
            let failing = steps.filter(|(_, ((old, _), reply))| {
                old.as_ref()
                    .map_or(matches!(reply, Reply::Threw(_)), |old| {
                        !check_passes(old, reply)
                    })
            });
            failing
                .map(|(step, ((old, new), reply))| {
                    edit(Some(step), old.as_ref(), new.as_ref(), reply)
                })
                .collect()
        }
        _ => {
            let [old, new] =
                [old, new].map(|case| case.written().pop().unwrap_or(("expected", Value::Null)));
            let olds = if old.0 == "one_of" {
                old.1.children().cloned().collect()
            } else {
                vec![old.1.clone()]
            };
            let new = if either {
                ("one_of", olds.into_iter().chain([new.1]).collect())
            } else {
                new
            };
            Ok(vec![Edit {
                step: None,
                old: Some(old),
                new,
            }])
        }
    }
}

fn replacement(
    old: Option<&Check>,
    new: &Check,
    reply: &Reply,
    either: bool,
) -> Result<Check, &'static str> {
    Ok(match (old, new, reply) {
        (Some(Check::Schema(_)), ..) => return Err("its schema has to be changed by hand"),
        (Some(Check::OneOf(olds)), Check::OneOf(new), _) if either => {
            Check::OneOf([&olds[..], new].concat())
        }
        _ if either => return Err("one_of cannot hold a throw"),
        (
            Some(Check::Throws {
                message: Some(old), ..
            }),
            Check::Throws { class, fields, .. },
            Reply::Threw(thrown),
        ) => {
            let start = if old.as_str().starts_with('^') {
                "^"
            } else {
                ""
            };
            let end = if old.as_str().ends_with('$') { "$" } else { "" };
            let message =
                TextPattern::new(&format!("{start}{}{end}", regex::escape(&thrown.message)))
                    .map_err(
                        |_| "as a regular expression, the new message passes the limit of 10 MiB",
                    )?;
            Check::Throws {
                class: class.clone(),
                message: Some(message),
                fields: fields.clone(),
            }
        }
        _ => new.clone(),
    })
}
