//! The texts of a starter plan and of its workflow.

use holdout_core::plan::Protocol;
use holdout_protocol::digest::Digest;
use holdout_protocol::runtime::Language;
use holdout_protocol::setting::ImageRef;
use holdout_protocol::value::Value;

use super::editor::flow;
use super::project::Project;

/// For editors. It is written beside a plan in clear.
pub(crate) const SCHEMA: &str = include_str!("../../schemas/plan-holdout-v1.json");
pub(crate) const SCHEMA_NAME: &str = "plan.schema.json";

/// Where the workflow finds the plan.
pub(crate) enum Keeping {
    /// At this path of the project's own repository.
    Sealed(String),
    Apart {
        repository: String,
        path: String,
    },
}

impl Project {
    /// What a plan needs beside its image and its groups.
    pub(crate) fn settings(&self) -> Vec<(&'static str, Value)> {
        let build = self.build.as_ref().map(|(command, folder)| {
            (
                "build",
                Value::object([
                    ("commands", [list(command)].into_iter().collect()),
                    ("outputs", list(std::slice::from_ref(folder))),
                ]),
            )
        });
        let files = self
            .generated
            .iter()
            .map(|(path, text)| (path.as_str(), text.as_str().into()));
        let files = (!self.generated.is_empty()).then(|| ("files", Value::object(files)));
        let runtime = if self.runtime.loads(Language::Python) {
            "python"
        } else {
            "node"
        };
        [("runtime", runtime.into())]
            .into_iter()
            .chain(build)
            .chain(files)
            .collect()
    }

    /// `can_install` is false for an image that has only an interpreter.
    pub(crate) fn starter_plan(&self, image: &ImageRef, can_install: bool) -> String {
        let mut text = format!(
            "# yaml-language-server: $schema={SCHEMA_NAME}\nprotocol: {}\n\n",
            Protocol::HoldoutV1.name()
        );
        let recipe = |from: &str, (context, command): &(Vec<String>, String)| {
            let copy = if context.is_empty() {
                ""
            } else {
                "    WORKDIR /deps\n    COPY . .\n"
            };
            format!(
                "image:\n  dockerfile: |\n    FROM {from}\n{copy}    RUN {command}\n  context: {}\n",
                flow(&list(context))
            )
        };
        text += "# It holds the dependencies, and never the project itself.\n";
        match &self.install {
            Some(install) if can_install => text += &recipe(&image.to_string(), install),
            install => {
                text += &format!("image: {}\n", flow(&image.to_string().into()));
                let commented = install.iter().flat_map(|install| {
                    recipe("NAME@sha256:HEX", install)
                        .lines()
                        .map(|line| format!("# {line}\n"))
                        .collect::<Vec<_>>()
                });
                text += &commented.collect::<String>();
            }
        }
        for (key, value) in self.settings() {
            text += match key {
                "build" => {
                    "\n# It runs in the sandbox first, so a committed output cannot stand in for the source.\n"
                }
                "files" => "\n# Git ignores these, and the code needs them.\n",
                _ => "",
            };
            text += &format!("{key}: {}\n", flow(&value));
        }
        let command = list(
            self.test_command
                .as_deref()
                .unwrap_or(&["false".to_owned()]),
        );
        let hint = if self.test_command.is_some() {
            ""
        } else {
            " # No tests were found: put their command here."
        };
        text += &format!(
            "\n# For holdout verify: the tests as the base has them, on a pull request's code.\n\
             suite:\n  command: {}{hint}\n  restore: {}\n\n\
             # For holdout oracle: groups of cases, which holdout plan record adds below. A case is hidden unless it or\n\
             # its group has public: true, and looks like {{export: NAME, args: [1, 2], expected: 3}}.\n",
            flow(&command),
            flow(&list(&self.test_paths)),
        );
        text
    }
}

/// `release` is holdout's repository and commit.
pub(crate) fn workflow(release: (&str, &str), keeping: &Keeping, pin: Digest) -> String {
    let text = |text: &str| flow(&text.into());
    let (place, secret) = match keeping {
        Keeping::Sealed(path) => (format!("manifest: {}", text(path)), "HOLDOUT_PLAN_KEY"),
        Keeping::Apart { repository, path } => (
            format!(
                "plan-repository: {}\n      manifest: {}",
                text(repository),
                text(path)
            ),
            "HOLDOUT_PLAN_TOKEN",
        ),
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
      {place}
      sha256: "{pin}"
    secrets:
      {secret}: ${{{{ secrets.{secret} }}}}
"#
    )
}

fn list(words: &[String]) -> Value {
    words.iter().map(|word| word.as_str().into()).collect()
}
