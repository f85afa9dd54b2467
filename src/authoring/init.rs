//! Makes the texts that `holdout init` writes: a starter plan and its workflow.

use holdout_core::plan::Protocol;
use holdout_protocol::digest::Digest;
use holdout_protocol::setting::ImageRef;
use holdout_protocol::value::Value;

use super::editor::{flow, yaml_groups};
use super::project::{Dependencies, Project, SplitSuite};
use crate::release::Release;

/// The JSON Schema of a plan. It is written beside a plan in clear, to give editors completion.
pub(crate) const SCHEMA: &str = include_str!("../../schemas/plan-holdout-v1.json");
pub(crate) const SCHEMA_NAME: &str = "plan.schema.json";

/// The paths of a public plan and of a sealed one, from the top of the checkout.
pub(crate) const PUBLIC_PLAN: &str = ".github/holdout.yaml";
pub(crate) const SEALED_PLAN: &str = ".github/plan.yaml.age";
/// The name of a plan in clear, in the private folder.
pub(crate) const CLEAR_PLAN: &str = "plan.yaml";

/// The secret with which a workflow reads a plan from another repository.
pub(crate) const PLAN_TOKEN: &str = "HOLDOUT_PLAN_TOKEN";

pub(crate) const COMMENTS_WORKFLOW: &str = ".github/workflows/holdout-comments.yml";

const GENERATED_SCENARIOS: i64 = 30;

/// Where the workflow finds the plan.
pub(crate) enum PlanLocation {
    /// The plan holds no secret, and is in clear in the project's own repository.
    Public,
    /// The plan is sealed, in the project's own repository.
    Sealed,
    /// The plan is in clear, in a repository of its own.
    Apart { repository: String },
}

impl PlanLocation {
    /// Gives the last lines of a workflow's job, which say where its plan is and pin it.
    fn inputs(&self, pin: Digest) -> String {
        let mut text = "    with:\n".to_owned();
        let (path, secret) = match self {
            Self::Public => (PUBLIC_PLAN, None),
            Self::Sealed => (SEALED_PLAN, Some("HOLDOUT_PLAN_KEY")),
            Self::Apart { repository } => {
                text += &format!("      plan-repository: {}\n", scalar(repository));
                (CLEAR_PLAN, Some(PLAN_TOKEN))
            }
        };
        text += &format!("      manifest: {}\n", scalar(path));
        text += &format!("      sha256: \"{pin}\"\n");
        if let Some(secret) = secret {
            text += &format!("    secrets:\n      {secret}: ${{{{ secrets.{secret} }}}}\n");
        }
        text
    }
}

impl Project {
    /// Gives the YAML of a plan with this project's settings, and with its split tests if it has
    /// any. `has_packages` tells whether the image holds those that a compiled program needs.
    pub(crate) fn starter_plan(&self, image: &ImageRef, has_packages: bool) -> String {
        let mut text = String::new();
        // A plan of split tests may lie in the repository, where no schema is written.
        if self.split_suite.is_none() {
            text += &format!("# yaml-language-server: $schema={SCHEMA_NAME}\n");
        }
        text += &format!("protocol: {}\n\n", Protocol::HoldoutV1.name());
        let fetching = self.program.as_ref().and_then(|it| it.fetching.as_ref());
        let fetching = fetching.filter(|_| !has_packages);
        text += &match fetching {
            Some(fetching) => image_section(image, &fetching.steps, &fetching.context),
            None => format!("image: {}\n", scalar(&image.to_string())),
        };
        text += &dependencies_section(&self.dependencies);
        for (key, value) in self.settings() {
            text += comment_above(key);
            text += &format!("{key}: {}\n", flow(&value));
        }
        if let Some(suite) = self.split_suite.as_ref().filter(|it| !it.env.is_empty()) {
            let variables = suite.env.iter();
            let variables = variables.map(|(name, value)| (name.as_str(), value.as_str().into()));
            text += &format!("env: {}\n", flow(&Value::object(variables)));
        }
        text += "\n# A maintainer's comment can approve a change to the tests, or to the base's answers.\n";
        text += match fetching {
            Some(_) => "approvals: {context: true}\n",
            None => "approvals: true\n",
        };
        text += &self.suite_section();
        if let Some(suite) = &self.split_suite {
            text += "\n# A suite takes several times as long split as under its runner alone.\n\
                     budget_secs: 1800\n";
            return text + &split_tests_section(suite, self.has_pytest);
        }
        if let Some(service) = &self.service {
            text += "\n# The service starts anew for each scenario, unless it has a reset command.\n\
                     budget_secs: 900\n";
            return text + &requests_section(&service.routes, service.openapi.as_deref());
        }
        if self.program.is_some() {
            return text
                + "\n# Recording builds the tests too.\nbudget_secs: 1800\n\n\
                # For holdout oracle: groups of cases, which holdout plan record adds below.\n";
        }
        text += "\n# For holdout oracle: groups of cases, which holdout plan record adds below. \
                 A case is hidden unless it or\n\
                 # its group has public: true, and looks like \
                 {export: NAME, args: [1, 2], expected: 3}.\n";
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

/// Gives the YAML of a workflow that runs the plan with this `pin`.
pub(crate) fn workflow(release: &Release, location: &PlanLocation, pin: Digest) -> String {
    let inputs = location.inputs(pin);
    let Release { repository, commit } = release;
    format!(
        r#"# holdout setup turns this file into a launcher that a pull request cannot touch.
# If you merge it as it is, require the check "holdout / oracle", and make code owners review .github/.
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
      pull-requests: read # for approvals
{inputs}"#
    )
}

/// Gives the YAML of the workflow that starts the check again after an approval.
pub(crate) fn comments_workflow(release: &Release) -> String {
    let placeholder = format!("{} # a release's commit", Release::placeholder());
    include_str!("../../examples/workflows/comments.yml")
        .replace(&placeholder, &release.to_string())
}

fn split_tests_section(suite: &SplitSuite, has_pytest: bool) -> String {
    let (runner, args) = suite.runner(has_pytest);
    let mut text = "\n# For holdout oracle: the base's tests run in one container, and a pull \
                    request's code in another.\n\
                    groups:\n  - name: split tests\n    tests:\n"
        .to_owned();
    text += &format!("      runner: {runner}\n");
    text += &format!("      code: {}\n", flow_list(&suite.code));
    for (key, words) in [
        ("args", args),
        ("files", &suite.files),
        ("data", &suite.data),
    ] {
        if !words.is_empty() {
            text += &format!("      {key}: {}\n", flow_list(words));
        }
    }
    text
}

/// Gives a group that compares these routes with the base, and requests that are drawn from the
/// description.
fn requests_section(routes: &[String], openapi: Option<&str>) -> String {
    let mut group = vec![
        ("name", "like the base".into()),
        ("public", Value::Bool(true)),
        ("reference", Value::object([("rev", "base".into())])),
    ];
    if let Some(openapi) = openapi {
        let generate = [
            ("openapi", openapi.into()),
            ("count", GENERATED_SCENARIOS.into()),
        ];
        group.push(("generate", Value::object(generate)));
    }
    let step = |path: &String| {
        Value::object([("request", Value::object([("path", path.as_str().into())]))])
    };
    let case = Value::object([
        ("name", "routes".into()),
        ("steps", routes.iter().map(step).collect()),
    ]);
    group.push(("cases", Value::from_iter([case])));
    let groups = yaml_groups(&[Value::object(group)], "  ");
    format!("\n# For holdout oracle: each response must be like the base's.\ngroups:\n{groups}")
}

fn image_section(base: &ImageRef, steps: &str, context: &[String]) -> String {
    let steps: String = steps.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "# The image holds the packages, because the build has no network.\n\
         image:\n  context: {}\n  dockerfile: |\n    FROM {base}\n{steps}",
        flow_list(context)
    )
}

fn dependencies_section(dependencies: &Dependencies) -> String {
    if dependencies.is_empty() {
        return String::new();
    }
    let mut text =
        "\n# Each commit gets the packages that its own files name.\ndependencies:\n".to_owned();
    let Dependencies { files, groups, add } = dependencies;
    for (key, words) in [("from", files), ("groups", groups), ("add", add)] {
        if !words.is_empty() {
            text += &format!("  {key}: {}\n", flow_list(words));
        }
    }
    text + "\n"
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

fn scalar(text: &str) -> String {
    flow(&text.into())
}

fn flow_list(words: &[String]) -> String {
    let list: Value = words.iter().map(|word| word.as_str().into()).collect();
    flow(&list)
}
