//! Makes the texts that `holdout init` writes: a starter plan and its workflow.

use holdout_core::plan::Protocol;
use holdout_protocol::digest::Digest;
use holdout_protocol::setting::ImageRef;
use holdout_protocol::value::Value;

use super::editor::flow;
use super::project::Project;

/// The JSON Schema of a plan. It is written beside a plan in clear, to give editors completion.
pub(crate) const SCHEMA: &str = include_str!("../../schemas/plan-holdout-v1.json");
pub(crate) const SCHEMA_NAME: &str = "plan.schema.json";

/// Where the workflow finds the plan.
pub(crate) enum PlanLocation {
    /// The plan is sealed, at this path of the project's own repository.
    Sealed(String),
    /// The plan is in clear, in a repository of its own.
    Apart { repository: String, path: String },
}

impl Project {
    /// Gives the YAML of a plan with this project's settings and no groups yet. `can_install` is
    /// false for an image that has only an interpreter, and so cannot install dependencies.
    pub(crate) fn starter_plan(&self, image: &ImageRef, can_install: bool) -> String {
        let mut text = format!(
            "# yaml-language-server: $schema={SCHEMA_NAME}\nprotocol: {}\n\n",
            Protocol::HoldoutV1.name()
        );
        text += "# It holds the dependencies, and never the project itself.\n";
        text += &self.image_section(&image.to_string(), can_install);
        for (key, value) in self.settings() {
            text += comment_above(key);
            text += &format!("{key}: {}\n", flow(&value));
        }
        text += &self.suite_section();
        text += "\n# For holdout oracle: groups of cases, which holdout plan record adds below. \
                 A case is hidden unless it or\n\
                 # its group has public: true, and looks like \
                 {export: NAME, args: [1, 2], expected: 3}.\n";
        text
    }

    fn image_section(&self, image: &str, can_install: bool) -> String {
        let mut text = format!("image: {}\n", flow(&image.into()));
        let Some((context, command)) = &self.install else {
            return text;
        };
        if can_install {
            return image_recipe(image, context, command);
        }
        // The recipe goes into a comment, for the owner to use with an image that can install.
        for line in image_recipe("NAME@sha256:HEX", context, command).lines() {
            text += &format!("# {line}\n");
        }
        text
    }

    fn suite_section(&self) -> String {
        let command = match &self.test_command {
            Some(command) => flow_list(command),
            None => {
                let always_fails = flow_list(&["false".to_owned()]);
                always_fails + " # No tests were found: put their command here."
            }
        };
        let restore = flow_list(&self.test_paths);
        format!(
            "\n# For holdout verify: the tests as the base has them, on a pull request's code.\n\
             suite:\n  command: {command}\n  restore: {restore}\n"
        )
    }
}

/// Gives the YAML of a workflow that runs the plan with this `pin`. `release` is holdout's
/// repository and commit.
pub(crate) fn workflow(release: (&str, &str), keeping: &PlanLocation, pin: Digest) -> String {
    let scalar = |text: &str| flow(&text.into());
    let plan_inputs = match keeping {
        PlanLocation::Sealed(path) => format!("manifest: {}", scalar(path)),
        PlanLocation::Apart { repository, path } => format!(
            "plan-repository: {}\n      manifest: {}",
            scalar(repository),
            scalar(path)
        ),
    };
    let secret = match keeping {
        PlanLocation::Sealed(_) => "HOLDOUT_PLAN_KEY",
        PlanLocation::Apart { .. } => "HOLDOUT_PLAN_TOKEN",
    };
    let (repository, commit) = release;
    format!(
        r#"# Require the check "holdout / oracle". A pull request can edit this file, so make code owners review .github/.
# holdout's docs/github.md has launchers that a pull request cannot touch.
name: holdout

on:
  pull_request:
  merge_group:

permissions: {{}}

jobs:
  holdout:
    uses: {repository}/.github/workflows/holdout.yml@{commit}
    permissions:
      contents: read
      checks: write # for the check run
    with:
      {plan_inputs}
      sha256: "{pin}"
    secrets:
      {secret}: ${{{{ secrets.{secret} }}}}
"#
    )
}

/// Gives an `image` section whose Dockerfile runs `command` on `base`, with the `context` files.
fn image_recipe(base: &str, context: &[String], command: &str) -> String {
    let copy = if context.is_empty() {
        ""
    } else {
        "    WORKDIR /deps\n    COPY . .\n"
    };
    format!(
        "image:\n  dockerfile: |\n    FROM {base}\n{copy}    RUN {command}\n  context: {}\n",
        flow_list(context)
    )
}

fn comment_above(key: &str) -> &'static str {
    match key {
        "build" => {
            "\n# It runs in the sandbox first, so a committed output cannot stand in for the \
             source.\n"
        }
        "files" => "\n# Git ignores these, and the code needs them.\n",
        _ => "",
    }
}

fn flow_list(words: &[String]) -> String {
    let list: Value = words.iter().map(|word| word.as_str().into()).collect();
    flow(&list)
}
