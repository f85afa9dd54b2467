//! The flags of `holdout plan record`, and the modules and group names that follow from them.

use std::path::PathBuf;

use anyhow::ensure;

use crate::authoring::project::Project;
use crate::cli::flags::CheckoutFlags;
use crate::cli::writing::{BoundaryFlag, WritingFlags};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  holdout plan record --image REFERENCE --module slug --out ../plan.yaml -- python3 -m pytest
  holdout plan record --module slug --export slugify --inputs ../inputs.jsonl --out ../plan.yaml
  holdout plan record --program build/tool --out ../plan.yaml -- make check
  holdout plan record --boundary http --out ../plan.yaml -- python3 -m pytest")]
pub(in crate::cli) struct Flags {
    #[command(flatten)]
    pub(super) writing: WritingFlags,
    /// Record a program's runs or a service's requests, and not calls [default: the plan's runtime]
    #[arg(long)]
    pub(super) boundary: Option<BoundaryFlag>,

    /// The program whose runs are to be recorded, as a path in the built tree [default: the
    /// project's]
    #[arg(long, value_name = "PATH")]
    pub(super) program: Option<String>,

    /// A module whose calls are to be recorded; may be repeated [default: the project's entry
    /// point]
    #[arg(long, value_name = "NAME")]
    pub(super) module: Vec<String>,
    /// Record the answers to these inputs, as hidden cases: lists of arguments, or {export, args,
    /// kwargs}
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    pub(super) inputs: Option<PathBuf>,
    /// The function that gets the inputs
    #[arg(long, value_name = "NAME", requires = "inputs")]
    pub(super) export: Option<String>,
    /// How many new cases each module is to meet on every commit [default: 200; 50 for a
    /// program, and 20 for a service]
    #[arg(long, value_name = "COUNT")]
    pub(super) generate: Option<u32>,
    /// Write the plan even if it checks next to nothing of the tests or of the module
    #[arg(long)]
    pub(super) allow_weak: bool,
    #[command(flatten)]
    pub(super) checkout: CheckoutFlags,
    /// The command that runs the tests [default: the plan's suite, or the project's]
    #[arg(last = true, value_name = "TEST COMMAND")]
    pub(super) command: Vec<String>,
}

impl Flags {
    pub(super) fn generated_count(&self) -> u32 {
        self.generate.unwrap_or(200)
    }

    pub(super) fn is_from_tests(&self) -> bool {
        self.inputs.is_none()
    }

    /// Gives the modules to record, at least one: those of `--module`, or else the project's entry
    /// point.
    pub(super) fn modules(&self, project: &Project) -> anyhow::Result<Vec<String>> {
        let modules: Vec<_> = if self.module.is_empty() {
            project.module.iter().cloned().collect()
        } else {
            self.module
                .iter()
                .map(|module| normalized(module))
                .collect()
        };
        ensure!(
            !modules.is_empty(),
            "the project's entry point was not found. Name it with --module."
        );
        ensure!(
            modules.len() == 1 || (self.inputs.is_none() && self.writing.group.is_none()),
            "--inputs and --group take one --module."
        );
        Ok(modules)
    }

    /// Gives the name of the group that gets the cases of `module`.
    pub(super) fn group_name(&self, module: &str) -> String {
        if let Some(name) = &self.writing.group {
            return name.clone();
        }
        let name = if module == "." { "package" } else { module };
        if self.is_from_tests() {
            name.to_owned()
        } else {
            format!("{name} inputs")
        }
    }
}

/// Gives a module's name without a leading "./" or a trailing "/".
fn normalized(module: &str) -> String {
    match module.trim_start_matches("./").trim_end_matches('/') {
        "" => ".".to_owned(),
        name => name.to_owned(),
    }
}
