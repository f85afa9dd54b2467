//! Reads a group's `judge`, and the outputs that its cases give in place of an expectation.

use std::collections::BTreeSet;

use holdout_protocol::answer::{Answer, Reply};
use holdout_protocol::question::Input;
use holdout_protocol::runtime::{Interface, Runtime};
use holdout_protocol::value::Value;

use super::node::{Node, Read};
use crate::plan::Case;
use crate::plan::expectation::Expectation;

/// For an input, and for each output.
pub const JUDGED_BYTES: usize = 16 << 10;
pub(crate) const MAX_JUDGED_CASES: usize = 1000;
const MAX_DIMENSIONS: usize = 8;
const MAX_CONTROLS: usize = 8;
/// A judge that cannot tell outputs apart calibrates on a required group at most once in this many runs.
const BLIND_ODDS: f64 = 10_000.0;

#[derive(Clone)]
pub struct Judge {
    pub model: String,
    pub rubric: String,
    /// Each name, with what it means if the plan says so.
    pub dimensions: Vec<(String, Option<String>)>,
    pub required: bool,
    source: Source,
    /// How often each case is put to the judge.
    pub rounds: usize,
}

/// The part of an answer that is judged.
#[derive(Clone, Copy)]
enum Source {
    Result,
    Error,
    /// With the exit code that must go with it.
    Stdout(i64),
    Stderr(Option<i64>),
}

/// What a judge must tell apart before it is believed.
pub struct Exemplars {
    source: Source,
    pub good: String,
    /// Each with the position of the dimension in which it is bad. There is at least one.
    pub controls: Vec<(usize, String)>,
}

impl Judge {
    pub fn read(node: &Node<'_>, runtime: Runtime) -> Read<Self> {
        let command_keys: &[&str] = if runtime.runs_commands() {
            &["exit"]
        } else {
            &[]
        };
        node.keys(
            &[
                &["model", "rubric", "dimensions", "required", "output"],
                command_keys,
            ]
            .concat(),
        )?;
        let sources = match runtime.capabilities().interface {
            Interface::Commands => {
                let exit = node.optional("exit", |node| node.integer(0..=255))?;
                [
                    ("stdout", Source::Stdout(exit.unwrap_or(0))),
                    ("stderr", Source::Stderr(exit)),
                ]
            }
            Interface::Functions => [("result", Source::Result), ("error", Source::Error)],
        };
        let name = node.required("model")?;
        let model = name.string()?;
        let is_plain = model
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(&byte));
        let rule = "a model's name has 1 to 200 letters, digits and - _ . / : @, and does not start with -";
        name.ensure(
            is_plain && (1..=200).contains(&model.len()) && !model.starts_with('-'),
            rule,
        )?;
        Ok(Self {
            model,
            rubric: prose(&node.required("rubric")?)?,
            dimensions: dimensions(&node.required("dimensions")?)?,
            required: node
                .optional("required", |node| node.flag())?
                .unwrap_or(false),
            source: node
                .optional("output", |node| node.choice(&sources))?
                .unwrap_or(sources[0].1),
            rounds: 1,
        })
    }

    /// To calibrate, a judge must in effect pick the candidate's and the good output from a bundle. Few cases give few
    /// such tests, so a required group repeats them.
    pub fn for_cases(self, cases: &[Case]) -> Self {
        let pairs = |exemplars: &Exemplars| {
            let outputs = (exemplars.controls.len() + 3) as f64;
            outputs * (outputs - 1.0) / 2.0
        };
        let odds: f64 = cases
            .iter()
            .filter_map(|case| case.expectation.exemplars())
            .map(pairs)
            .product();
        let rounds = (1..16).find(|&rounds| !self.required || odds.powi(rounds) >= BLIND_ODDS);
        Self {
            rounds: rounds.unwrap_or(1) as usize,
            ..self
        }
    }

    /// Reads a case's own keys, and has its question ask for what is judged.
    pub fn expectation(&self, node: &Node<'_>, input: &mut Input) -> Read<Expectation> {
        if let Input::Command(command) = input {
            command.wants_stdout = matches!(self.source, Source::Stdout(_));
            command.wants_stderr = !command.wants_stdout;
        }
        node.ensure(
            input.described().len() <= JUDGED_BYTES,
            "a judged case's input has a limit of 16 KiB",
        )?;
        let good = output(&node.required("good")?)?;
        let list = node.required("controls")?;
        let controls = list.filled_list(|control| {
            control.keys(&["dimension", "output"])?;
            let names: Vec<_> = self
                .dimensions
                .iter()
                .enumerate()
                .map(|(at, (name, _))| (name.as_str(), at))
                .collect();
            let (dimension, bad) = (
                control.required("dimension")?.choice(&names)?,
                output(&control.required("output")?)?,
            );
            control
                .ensure(bad != good, "a control must differ from the good output")
                .map(|()| (dimension, bad))
        })?;
        list.ensure(
            controls.len() <= MAX_CONTROLS,
            "a case has a limit of 8 controls",
        )?;
        Ok(Expectation::Judged(Box::new(Exemplars {
            source: self.source,
            good,
            controls,
        })))
    }
}

impl Exemplars {
    /// `None` where the answer lacks what is judged, such as a throw where a result is wanted.
    pub fn output_in(&self, answer: &Answer) -> Option<String> {
        match (self.source, answer) {
            (
                Source::Result,
                Answer::Call {
                    reply: Reply::Returned(value),
                    ..
                },
            ) => {
                // The controls are plain values, and a form with tags would stand out among them.
                Some(as_text(&holdout_protocol::value::instance::flattened(
                    value,
                )))
            }
            (
                Source::Error,
                Answer::Call {
                    reply: Reply::Threw(thrown),
                    ..
                },
            ) => Some(thrown.message.clone()),
            (Source::Stdout(_), Answer::Command(result)) => {
                Some(String::from_utf8_lossy(&result.stdout).into_owned())
            }
            (Source::Stderr(_), Answer::Command(result)) => {
                Some(String::from_utf8_lossy(&result.stderr).into_owned())
            }
            _ => None,
        }
    }

    /// `None` where any will do.
    pub fn exit(&self) -> Option<i64> {
        match self.source {
            Source::Stdout(exit) | Source::Stderr(Some(exit)) => Some(exit),
            _ => None,
        }
    }

    pub fn wanted(&self) -> &'static str {
        match self.source {
            Source::Result => "a result of at most 16 KiB, for the judge",
            Source::Error => "a throw with a message of at most 16 KiB, for the judge",
            Source::Stdout(_) | Source::Stderr(_) => "output of at most 16 KiB, for the judge",
        }
    }
}

/// A plan's outputs and the candidate's take the same form, so that the form does not tell them apart.
fn as_text(value: &Value) -> String {
    value
        .as_text()
        .map_or_else(|| value.to_json(), |text| text.lossy().into_owned())
}

fn output(node: &Node<'_>) -> Read<String> {
    let text = as_text(node.value);
    node.ensure(
        !node.secrets.are_in(node.value),
        "a judge is shown no secret, so a judged output must hold none",
    )?;
    node.ensure(
        text.len() <= JUDGED_BYTES,
        "a judged output has a limit of 16 KiB",
    )
    .map(|()| text)
}

fn prose(node: &Node<'_>) -> Read<String> {
    let text = node.string()?;
    node.ensure(
        !text.trim().is_empty() && text.len() <= JUDGED_BYTES,
        "it must be a text of at most 16 KiB",
    )?;
    Ok(text)
}

fn dimensions(node: &Node<'_>) -> Read<Vec<(String, Option<String>)>> {
    let named = |name: String, meaning, place: &Node<'_>| {
        let is_plain = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_ ".contains(&byte));
        let rule = "a dimension's name has 1 to 40 letters, digits, spaces, - and _";
        place
            .ensure(is_plain && (1..=40).contains(&name.len()), rule)
            .map(|()| (name, meaning))
    };
    let dimensions: Vec<_> = match node.entries() {
        Ok(entries) => entries
            .map(|(name, item)| named(name.lossy().into(), Some(prose(&item)?), &item))
            .collect::<Read<_>>()?,
        Err(_) => node.list(|item| named(item.string()?, None, item))?,
    };
    let names: BTreeSet<_> = dimensions.iter().map(|(name, _)| name).collect();
    let is_usable = names.len() == dimensions.len() && (1..=MAX_DIMENSIONS).contains(&names.len());
    node.ensure(is_usable, "a judge has 1 to 8 different dimensions")
        .map(|()| dimensions)
}
