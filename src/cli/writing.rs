//! What the commands that write cases share: where the plan goes, and its settings.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use holdout_core::plan::Protocol;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::quoted_path;
use holdout_protocol::value::Value;

use super::console;
use crate::authoring::editor::Editor;
use crate::authoring::output::Output;
use crate::authoring::plan_file::PlanFile;
use crate::authoring::workflow_pin;

#[derive(clap::Args)]
pub(super) struct WritingFlags {
    /// The plan to write, as YAML or JSON by its ending. One that exists gets the new groups, and keeps all else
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
    fn from(language: RuntimeFlag) -> Self {
        match language {
            RuntimeFlag::Node => Self::Node,
            RuntimeFlag::Python => Self::Python,
        }
    }
}

impl WritingFlags {
    pub(super) fn open(&self, plan_key: Option<&Path>) -> anyhow::Result<Output> {
        let exists = self.out.symlink_metadata().is_ok();
        ensure!(
            exists || self.out.extension().is_none_or(|end| end != "age"),
            "a new plan is written in clear. Seal it afterwards with holdout plan seal."
        );
        let existing = exists
            .then(|| PlanFile::open(&self.out, plan_key, &self.recipient))
            .transpose()?;
        if let Some(file) = &existing {
            let plan = file.plan()?;
            finish_interrupted_change(&self.out, plan.digest(), &self.workflow)?;
            ensure!(
                plan.protocol == Protocol::HoldoutV1,
                "{} is not a holdout-v1 plan. Name another with --out.",
                quoted_path(&self.out)
            );
            let image = Editor::open(file.text())?.root().get("image").cloned();
            ensure!(
                self.image
                    .as_deref()
                    .is_none_or(|given| Some(given.into()) == image),
                "{} has another image. Leave --image out, or change it there.",
                quoted_path(&self.out),
            );
        }
        Ok(Output {
            path: self.out.clone(),
            existing,
            workflows: self.workflow.clone(),
            replaces: self.replace,
        })
    }

    /// For a new plan. `others` may have an image for when none is given.
    pub(super) fn settings(&self, mut others: Vec<(&'static str, Value)>) -> anyhow::Result<Value> {
        let default = others
            .iter()
            .position(|(key, _)| *key == "image")
            .map(|position| others.remove(position).1);
        let image = self.image.as_deref().map(Value::from).or(default);
        let image = image.ok_or_else(|| {
            anyhow!("a new plan needs --image. holdout image pull and holdout image from-host print one.")
        })?;
        ensure!(
            image.as_str().and_then(ImageRef::parse).is_some(),
            "--image {}",
            ImageRef::RULE
        );
        Ok(Value::object(
            [
                ("protocol", Protocol::HoldoutV1.name().into()),
                ("image", image),
            ]
            .into_iter()
            .chain(others),
        ))
    }
}

/// Brings up to date each workflow that holds a pin from before holdout's own last changes to the plan.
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

/// Saves the plan, and prints its pin.
pub(super) fn save(output: &Output, bytes: &[u8]) -> anyhow::Result<u8> {
    let pin = output.save(bytes)?;
    output
        .workflows
        .iter()
        .for_each(|path| console::say(&format!("Updated the pin in {}.\n", quoted_path(path))));
    console::say(&format!("Wrote {}. Its pin:\n", quoted_path(&output.path)));
    Ok(console::output(&pin.to_string()).map(|()| 0)?)
}

/// Where every case has the same export, it goes on the group.
pub(super) fn group(
    name: &str,
    module: &str,
    keys: Vec<(&'static str, Value)>,
    mut cases: Vec<Value>,
) -> Value {
    let export = cases.first().and_then(|case| case.get("export")).cloned();
    let export =
        export.filter(|export| cases.iter().all(|case| case.get("export") == Some(export)));
    for case in cases.iter_mut().filter(|_| export.is_some()) {
        *case = Value::Object(
            case.as_object()
                .unwrap_or_default()
                .iter()
                .filter(|(key, _)| key.as_bytes() != b"export")
                .cloned()
                .collect(),
        );
    }
    let start = [("name", name.into()), ("module", module.into())]
        .into_iter()
        .chain(export.map(|export| ("export", export)));
    Value::object(
        start
            .chain(keys)
            .chain([("cases", Value::List(cases.into()))]),
    )
}
