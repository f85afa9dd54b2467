//! Reads a group's `reference` and `generate`.

use std::sync::Arc;

use holdout_protocol::digest::{Digest, is_commit_id};
use holdout_protocol::question::{Arguments, CommandInput, Input, Question, Target, Visibility};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Value;

use super::case::{Defaults, dotted_name};
use super::holdout_v1::MAX_CASES;
use super::node::{Node, Read};
use super::{group, values};
use crate::inputs;
use crate::inputs::{Place, Rules, Shape, Slot};
use crate::plan::Case;
use crate::plan::expectation::Expectation;

/// Each is asked every case twice.
pub const MAX_REVISIONS: usize = 8;

/// Trusted code that supplies expected values.
pub struct Reference {
    /// The answer of any one of these is accepted.
    pub origins: Vec<Origin>,
    /// Whether the plan's build applies to it.
    pub builds: bool,
    module: Option<String>,
    export: Option<String>,
    command: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Base,
    Commit(String),
    /// The path is from the plan's folder.
    Folder {
        path: String,
        digest: Digest,
    },
}

pub struct Generate {
    pub count: usize,
    pub mutates: bool,
    /// Whether an input on which the reference throws is kept.
    pub compares_errors: bool,
    /// Stands for each generated case until it is drawn. It has their exposure, and a part for each shape.
    pub blank: Case,
    shapes: Vec<(Place, Shape)>,
    runtime: Runtime,
}

impl Reference {
    /// What the reference is asked in place of the candidate's target.
    pub fn target(&self, theirs: &Arc<Target>) -> Arc<Target> {
        match (&**theirs, &self.command) {
            (Target::Command(_), Some(words)) => Arc::new(Target::Command(words.clone())),
            (Target::Export { module, export }, _) if self.is_elsewhere() => {
                Arc::new(Target::Export {
                    module: self.module.as_ref().unwrap_or(module).clone(),
                    export: self.export.as_ref().or(export.as_ref()).cloned(),
                })
            }
            _ => Arc::clone(theirs),
        }
    }

    /// Whether its answers are the base's own, so that the base passes every case that it supplies.
    pub fn is_the_base(&self) -> bool {
        self.origins.contains(&Origin::Base) && !self.is_elsewhere()
    }

    pub fn has_commits(&self) -> bool {
        !matches!(self.origins[..], [Origin::Folder { .. }])
    }

    fn is_elsewhere(&self) -> bool {
        self.module.is_some() || self.export.is_some() || self.command.is_some()
    }
}

impl Generate {
    pub fn rules(&self) -> Rules<'_> {
        Rules {
            runtime: self.runtime,
            shapes: &self.shapes,
        }
    }

    /// Whether new cases may be variations of this one. One that allows several answers has no single right one.
    pub fn varies(&self, case: &Case) -> bool {
        self.mutates && !case.expectation.is_loose() && inputs::can_vary(&case.question.input)
    }

    /// Whether inputs from the schemas may be put into this one.
    pub fn fills(&self, case: &Case) -> bool {
        !self.shapes.is_empty()
            && !case.expectation.is_loose()
            && case.question.target == self.blank.question.target
    }

    /// The cases that new ones may be made from, with their numbers. A public one owes nothing to a hidden one.
    pub fn seed_cases<'a>(
        &self,
        cases: &'a [Case],
    ) -> impl Iterator<Item = (usize, &'a Case)> + Clone + use<'a> {
        let visibility = self.blank.question.visibility;
        cases
            .iter()
            .enumerate()
            .filter(move |(_, case)| case.can_seed && case.question.visibility <= visibility)
    }
}

pub(crate) fn reference(node: &Node<'_>, runtime: Runtime) -> Read<Reference> {
    node.forbid("errors", "it belongs inside generate")?;
    let target_keys: &[&str] = if runtime.runs_commands() {
        &["command"]
    } else {
        &["module", "export"]
    };
    node.keys(&[&["rev", "path", "sha256", "build"], target_keys].concat())?;
    let origins = match (node.field("rev"), node.field("path")) {
        (Some(list), None) => {
            node.forbid(
                "sha256",
                "a commit's ID pins it already; sha256 goes with path",
            )?;
            revisions(&list)?
        }
        (None, Some(path)) => vec![Origin::Folder {
            path: folder(&path)?,
            digest: tree_digest(node)?,
        }],
        _ => return Err(node.problem("a reference has either rev, or path and sha256")),
    };
    Ok(Reference {
        origins,
        builds: node.optional("build", |node| node.flag())?.unwrap_or(true),
        module: node.optional("module", |node| group::module(node, runtime))?,
        export: node.optional("export", dotted_name)?,
        command: node.optional("command", values::command)?,
    })
}

fn revisions(list: &Node<'_>) -> Read<Vec<Origin>> {
    let mut origins = if list.value.as_list().is_some() {
        list.filled_list(revision)?
    } else {
        vec![revision(list)?]
    };
    origins.sort();
    origins.dedup();
    list.ensure(
        origins.len() <= MAX_REVISIONS,
        "there is a limit of 8 revisions; remove those that were merged",
    )?;
    Ok(origins)
}

fn revision(node: &Node<'_>) -> Read<Origin> {
    match node.value.as_str().unwrap_or_default() {
        "base" => Ok(Origin::Base),
        id if is_commit_id(id) => Ok(Origin::Commit(id.to_ascii_lowercase())),
        _ => Err(node.problem(
            "it must be base, or a commit's whole ID as a string: a branch or a tag can be moved",
        )),
    }
}

fn folder(node: &Node<'_>) -> Read<String> {
    let path = node.string()?;
    node.ensure(
        !path.is_empty() && !path.starts_with('/'),
        "it must be a relative path from the plan's folder",
    )?;
    Ok(path)
}

fn tree_digest(reference: &Node<'_>) -> Read<Digest> {
    const RULE: &str = "path needs sha256, the 64 hexadecimal digits that holdout plan digest prints for the folder";
    let node = reference
        .field("sha256")
        .ok_or_else(|| reference.problem(RULE))?;
    let text = node.value.as_str().unwrap_or_default();
    Digest::from_hex(text.trim_start_matches("sha256:")).ok_or_else(|| node.problem(RULE))
}

pub(crate) fn generate(node: &Node<'_>, defaults: &Defaults, cases: &[Case]) -> Read<Generate> {
    let runtime = defaults.runtime;
    node.keys(&[
        "count", "args", "kwargs", "stdin", "mutate", "errors", "public",
    ])?;
    node.ensure(
        defaults.has_reference,
        "generated cases need a reference on their group, such as {rev: base}",
    )?;
    let is_public = defaults.visibility == Visibility::Public
        && cases
            .iter()
            .all(|case| case.question.visibility == Visibility::Public);
    let is_public = node
        .optional("public", |node| node.flag())?
        .unwrap_or(is_public);
    node.ensure(
        !node.secrets.are_in(node.value),
        "generated inputs must hold no secret",
    )?;
    let shapes = shapes(node, runtime)?;
    let question = Question {
        target: Arc::clone(&defaults.target),
        visibility: if is_public {
            Visibility::Public
        } else {
            Visibility::Hidden
        },
        timeout: defaults.timeout,
        input: blank_input(&shapes, runtime),
        script: None,
    };
    let generate = Generate {
        count: node.required("count")?.integer(1..=MAX_CASES as i64)? as usize,
        mutates: node
            .optional("mutate", |node| node.flag())?
            .unwrap_or(false),
        compares_errors: node.optional("errors", |node| {
            node.choice(&[("skip", false), ("compare", true)])
        })? == Some(true),
        blank: Case::new(
            question,
            Expectation::Awaited,
            Arc::clone(&defaults.comparison),
        ),
        shapes,
        runtime,
    };
    let has_parent = generate
        .seed_cases(cases)
        .any(|(_, case)| generate.varies(case));
    let lacks_export = matches!(*defaults.target, Target::Export { export: None, .. });
    let rule = match (generate.mutates, generate.shapes.is_empty()) {
        (false, true) => "it needs schemas to draw inputs from, or mutate: true",
        (true, _) if !has_parent && is_public && !cases.is_empty() => {
            "mutate needs a public case with an input to vary"
        }
        (true, _) if !has_parent => {
            "mutate needs a written case with an input to vary and a single right answer, and no tool or secret"
        }
        (_, false)
            if lacks_export
                && !generate
                    .seed_cases(cases)
                    .any(|(_, case)| generate.fills(case)) =>
        {
            "inputs drawn from schemas need an export on the group"
        }
        _ => return Ok(generate),
    };
    Err(node.problem(rule))
}

fn shapes(node: &Node<'_>, runtime: Runtime) -> Read<Vec<(Place, Shape)>> {
    let shape =
        |node: &Node<'_>| Shape::compile(node.value, runtime).map_err(|rule| node.problem(rule));
    let args = node
        .optional("args", |list| list.list(shape))?
        .unwrap_or_default();
    let kwargs = node.optional("kwargs", |object| {
        object.ensure(
            runtime.capabilities().has_kwargs,
            "only the python runtime has kwargs",
        )?;
        object
            .entries()?
            .map(|(name, item)| Ok((Slot::Kwarg(name.clone()), shape(&item)?)))
            .collect::<Read<Vec<_>>>()
    })?;
    let stdin = node.optional("stdin", |node| {
        node.ensure(
            runtime.runs_commands(),
            "only the command runtime has stdin",
        )?;
        Ok((Slot::Stdin, shape(node)?))
    })?;
    let args = args
        .into_iter()
        .enumerate()
        .map(|(index, shape)| (Slot::Arg(index), shape));
    Ok(args
        .chain(kwargs.into_iter().flatten())
        .chain(stdin)
        .map(|(slot, shape)| (slot.into(), shape))
        .collect())
}

fn blank_input(shapes: &[(Place, Shape)], runtime: Runtime) -> Input {
    let count = shapes
        .iter()
        .filter(|(place, _)| matches!(place.slot, Slot::Arg(_)))
        .count();
    if runtime.runs_commands() {
        let args = vec![String::new(); count];
        return Input::Command(Box::new(CommandInput {
            args,
            wants_stdout: true,
            ..CommandInput::default()
        }));
    }
    let named = shapes.iter().filter_map(|(place, _)| match &place.slot {
        Slot::Kwarg(name) => Some((name.clone(), Value::Null)),
        _ => None,
    });
    let kwargs =
        Some(Value::Object(named.collect())).filter(|kwargs| kwargs.children().next().is_some());
    Input::Call {
        arguments: Arguments {
            args: Value::List(vec![Value::Null; count].into()),
            kwargs,
        },
        wants_args: false,
    }
}
