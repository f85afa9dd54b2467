//! What the commands that write cases share: where the plan goes, its settings, and the form of a
//! new group.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use holdout_core::plan::Protocol;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{quoted, quoted_path};
use holdout_protocol::value::Value;

use super::console;
use crate::authoring::editor::Editor;
use crate::authoring::init::{PLAN_TOKEN, PUBLIC_PLAN};
use crate::authoring::output::Output;
use crate::authoring::plan_file::PlanFile;
use crate::authoring::private_plan::Redirect;
use crate::authoring::{private_plan, workflow_pin};

/// Keys of a plan or of a group with their values, in the order in which they are written.
pub(super) type Fields = Vec<(&'static str, Value)>;

#[derive(clap::Args)]
pub(super) struct WritingFlags {
    /// The plan to write, as YAML or JSON by its ending. One that exists gets the new groups, and
    /// keeps all else
    #[arg(long, value_name = "PLAN")]
    pub(super) out: PathBuf,
    /// The image of a new plan, as NAME@sha256:HEX
    #[arg(long, value_name = "REFERENCE")]
    image: Option<String>,
    /// The name of the new group [default: from its module or export]
    #[arg(long, value_name = "NAME")]
    pub(super) group: Option<String>,
    /// Put the new groups in the place of those with the same names
    #[arg(long)]
    replace: bool,
    /// Seal a sealed plan again to this public key (age1…) as well as to its own; may be repeated
    #[arg(long, value_name = "KEY")]
    recipient: Vec<String>,
    /// Update the pin in this workflow; may be repeated
    #[arg(long, value_name = "FILE")]
    workflow: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum RuntimeFlag {
    Node,
    Python,
}

impl From<RuntimeFlag> for Runtime {
    fn from(flag: RuntimeFlag) -> Self {
        match flag {
            RuntimeFlag::Node => Self::Node,
            RuntimeFlag::Python => Self::Python,
        }
    }
}

/// A runtime that checks a program from outside.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum BoundaryFlag {
    Command,
    Http,
}

impl From<BoundaryFlag> for Runtime {
    fn from(flag: BoundaryFlag) -> Self {
        match flag {
            BoundaryFlag::Command => Self::Command,
            BoundaryFlag::Http => Self::Http,
        }
    }
}

impl WritingFlags {
    /// Opens the plan that `--out` names, which need not exist yet. Workflows that an interrupted
    /// change to an existing plan left behind get its pin here.
    pub(super) fn open(&self, plan_key: Option<&Path>) -> anyhow::Result<Output> {
        let existing = if self.out.symlink_metadata().is_ok() {
            Some(self.open_existing(plan_key)?)
        } else {
            ensure!(
                self.out
                    .extension()
                    .is_none_or(|extension| extension != "age"),
                "a new plan is written in clear. Seal it afterwards with holdout plan seal."
            );
            None
        };
        Ok(Output {
            path: self.out.clone(),
            existing,
            workflows: self.workflow.clone(),
            replaces: self.replace,
        })
    }

    /// Gives the settings of a new plan: its protocol, its image, and then `others`. An image in
    /// `others` is used only if there is no `--image`.
    pub(super) fn settings(&self, mut others: Fields) -> anyhow::Result<Value> {
        let mut default_image = None;
        if let Some(position) = others.iter().position(|(key, _)| *key == "image") {
            let (_, image) = others.remove(position);
            default_image = Some(image);
        }
        let Some(image) = self.image.as_deref().map(Value::from).or(default_image) else {
            bail!(
                "a new plan needs --image. holdout image pull and holdout image from-host print \
                 one."
            );
        };
        ensure!(
            image.as_str().and_then(ImageRef::parse).is_some(),
            "--image {}",
            ImageRef::RULE
        );
        let mut fields = vec![
            ("protocol", Protocol::HoldoutV1.name().into()),
            ("image", image),
        ];
        fields.extend(others);
        Ok(Value::object(fields))
    }

    fn open_existing(&self, plan_key: Option<&Path>) -> anyhow::Result<PlanFile> {
        let file = PlanFile::open(&self.out, plan_key, &self.recipient)?;
        let plan = file.plan()?;
        finish_interrupted_change(&self.out, plan.digest(), &self.workflow)?;
        ensure!(
            plan.protocol == Protocol::HoldoutV1,
            "{} is not a holdout-v1 plan. Name another with --out.",
            quoted_path(&self.out)
        );
        let image = Editor::open(file.text())?.root().get("image").cloned();
        if let Some(given) = self.image.as_deref() {
            ensure!(
                image == Some(given.into()),
                "{} has another image. Leave --image out, or change it there.",
                quoted_path(&self.out),
            );
        }
        Ok(file)
    }
}

/// Puts `pin` into each workflow that still has a pin from before holdout's own last changes to the
/// plan. A command that was killed between saving the plan and saving its workflows leaves them so.
pub(super) fn finish_interrupted_change(
    plan: &Path,
    pin: Digest,
    workflows: &[PathBuf],
) -> Result<(), RunError> {
    for workflow in workflows {
        if workflow_pin::catch_up(workflow, plan, pin)? {
            let name = quoted_path(workflow);
            console::say(&format!(
                "Updated the pin in {name}, which an earlier change to the plan left behind.\n"
            ));
        }
    }
    Ok(())
}

/// Saves the plan and its workflows, and prints its pin.
pub(super) fn save(output: &Output, bytes: &[u8]) -> anyhow::Result<()> {
    let pin = output.save(bytes)?;
    for path in &output.workflows {
        console::say(&format!("Updated the pin in {}.\n", quoted_path(path)));
    }
    follow_private_plan(&output.path, pin, &output.workflows)?;
    console::say(&format!("Wrote {}. Its pin:\n", quoted_path(&output.path)));
    console::output(&pin.to_string())?;
    Ok(())
}

/// Points each workflow that ran the public plan at `plan`, if that is its private copy and differs.
pub(super) fn follow_private_plan(
    plan: &Path,
    pin: Digest,
    workflows: &[PathBuf],
) -> anyhow::Result<()> {
    for workflow in workflows {
        if let Some(redirect) = private_plan::follow(workflow, plan, pin)? {
            console::say(&what_to_do(workflow, &redirect));
        }
    }
    Ok(())
}

fn what_to_do(workflow: &Path, redirect: &Redirect) -> String {
    let workflow = quoted_path(workflow);
    let Redirect::Done {
        repository,
        environment,
    } = redirect
    else {
        return format!(
            "Warning: {workflow} still reads {PUBLIC_PLAN}, which does not have this pin, so every \
             run would fail. Before you merge it, set its manifest and plan-repository to this plan.\n"
        );
    };
    let token = match environment {
        Some(name) => format!(
            "Store a token that reads it as the secret {PLAN_TOKEN} of the environment {}.",
            quoted(name)
        ),
        None => format!(
            "A token that reads it must be the secret {PLAN_TOKEN}. If you have yet to run holdout \
             setup, that stores it from the variable of the same name."
        ),
    };
    format!(
        "{workflow} now runs this plan in place of {PUBLIC_PLAN}. Before you merge it, push the \
         plan's folder to a private repository, and name that in place of {}. {token}\n",
        quoted(repository)
    )
}

/// Builds a group as a plan writes it, with `options` before its cases. An export that all cases
/// share is written once, on the group.
pub(super) fn group(name: &str, module: &str, options: Fields, mut cases: Vec<Value>) -> Value {
    let mut fields = vec![("name", name.into()), ("module", module.into())];
    if let Some(export) = shared_export(&cases) {
        fields.push(("export", export));
        for case in &mut cases {
            *case = without_key(case, "export");
        }
    }
    fields.extend(options);
    fields.push(("cases", Value::List(cases.into())));
    Value::object(fields)
}

/// Copies `object`, and leaves `key` out.
pub(super) fn without_key(object: &Value, key: &str) -> Value {
    let fields = object.as_object().unwrap_or_default();
    let others = fields
        .iter()
        .filter(|(name, _)| name.as_bytes() != key.as_bytes());
    Value::Object(others.cloned().collect())
}

fn shared_export(cases: &[Value]) -> Option<Value> {
    let export = cases.first()?.get("export")?;
    let is_shared = cases.iter().all(|case| case.get("export") == Some(export));
    is_shared.then(|| export.clone())
}
