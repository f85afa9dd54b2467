//! What `holdout init` tells its user: what it found in the project, and what to do next.

use std::path::Path;

use holdout_protocol::digest::Digest;
use holdout_protocol::text::{defuse, one_line, quoted, quoted_path, shell_word};

use super::flags::{Flags, PLACEHOLDER_REPOSITORY};
use super::paths::Paths;
use crate::authoring::init::{PUBLIC_PLAN, PlanLocation, StartingImage};
use crate::authoring::project::{Project, SplitSuite};

/// Gives a table of what was found in the project, so that the user can spot a wrong guess.
pub(super) fn findings(project: &Project) -> String {
    let test_words = project
        .test_command
        .iter()
        .flatten()
        .map(|word| shell_word(word));
    let lock_files = project.install.iter().flat_map(|(files, _)| files.clone());
    let needed_files = project.generated.iter().map(|(path, _)| path.clone());

    let mut table = row("entry point", &list(project.module.iter().cloned()));
    table += &row("tests", &list(test_words));
    table += &row("lock files", &list(lock_files));
    table += &row("ignored, needed", &list(needed_files));
    if !project.ignored.is_empty() {
        let files = project.ignored.join(" ");
        let text = format!("{files} (put any that is needed under files in the plan)");
        table += &row("ignored, named", &text);
    }
    table
}

/// Gives the table's rows for split tests. Their runner depends on the image.
pub(super) fn split_findings(suite: &SplitSuite, image_has_pytest: bool) -> String {
    let (runner, args) = suite.runner(image_has_pytest);
    let args = args.iter().map(|word| shell_word(word));
    let command = std::iter::once(runner.to_owned()).chain(args);
    row("split tests", &list(command)) + &row("code under test", &suite.code.join(" "))
}

/// What the command wrote, as far as the next steps depend on it.
pub(super) struct Written<'a> {
    pub(super) flags: &'a Flags,
    pub(super) paths: &'a Paths,
    pub(super) location: &'a PlanLocation,
    pub(super) pin: Digest,
    pub(super) has_split_tests: bool,
    pub(super) image: &'a StartingImage,
}

impl Written<'_> {
    /// Gives the numbered steps that lead from the written files to a required check.
    pub(super) fn next_steps(&self) -> String {
        let mut steps = Vec::from_iter(self.missing_packages_step());
        if self.has_split_tests {
            let oracle = self.oracle_command(&self.pin.to_string());
            steps.push(format!(
                "Run the last commit's tests on your checkout:\n     {oracle}"
            ));
        } else {
            let record = self.record_command();
            steps.push(format!(
                "Turn the tests into cases. This prints the pin:\n     {record}"
            ));
            steps.push(format!("Try it:\n     {}", self.oracle_command("PIN")));
        }
        if self.image.is_from_host() {
            steps.push(self.image_step().to_owned());
        }
        if self.flags.release.is_none() {
            steps.push(format!(
                "In both workflows, name holdout's repository and a release's commit in place of \
                 {PLACEHOLDER_REPOSITORY} and the zeros."
            ));
        }
        steps.push(self.publishing_step());
        steps.push("Require the check:\n     holdout protect OWNER/REPO --apply".to_owned());

        let mut text: String = steps
            .iter()
            .enumerate()
            .map(|(index, step)| format!("{}. {step}\n", index + 1))
            .collect();
        if self.has_split_tests {
            text += &self.note_on_cases();
        }
        format!("\nNext:\n{}", defuse(text.trim_end()))
    }

    fn missing_packages_step(&self) -> Option<String> {
        let missing = &self.image.missing_packages;
        if missing.is_empty() {
            return None;
        }
        let names = list(missing.iter().map(|name| shell_word(name)));
        Some(format!(
            "The image has only packages that this machine's python3 has. If the tests need those \
             that it lacks, install them, and then repeat this command with --force:\n     \
             python3 -m pip install {names}"
        ))
    }

    fn image_step(&self) -> &'static str {
        if self.has_split_tests {
            "A runner cannot get this machine's image. For one that it can, repeat this command \
             with --force --image python:3.13."
        } else {
            "A runner cannot get this machine's image. Put one from holdout image pull into the \
             plan, then run holdout plan pin."
        }
    }

    /// Says how the plan gets to where the workflow can read it.
    fn publishing_step(&self) -> String {
        match self.location {
            PlanLocation::Public => format!(
                "Merge {PUBLIC_PLAN} first, and then the workflow, which reads the plan from the \
                 default branch."
            ),
            PlanLocation::Sealed => format!(
                "Add {} to the repository's secrets as HOLDOUT_PLAN_KEY. Merge the sealed plan, \
                 then the workflow.",
                quoted_path(&self.paths.key)
            ),
            PlanLocation::Apart { repository } => format!(
                "Push {} to a private repository, {} in the workflow. Add a token that reads it \
                 to the secrets as HOLDOUT_PLAN_TOKEN, and merge the workflow.",
                quoted_path(&self.paths.private_folder),
                quoted(repository),
            ),
        }
    }

    fn note_on_cases(&self) -> String {
        let place = match self.location {
            PlanLocation::Public => "the plan's private copy, which is unused until then",
            PlanLocation::Sealed | PlanLocation::Apart { .. } => "the plan",
        };
        format!(
            "\nOptional: add recorded and generated cases to {place}:\n     {}",
            self.record_command()
        )
    }

    fn record_command(&self) -> String {
        let plan = path_word(&self.paths.plan);
        let flags = self.common_flags();
        let workflow = path_word(&self.paths.workflow);
        format!("holdout plan record --out {plan}{flags} --workflow {workflow}")
    }

    fn oracle_command(&self, pin: &str) -> String {
        let plan = self.paths.public_plan.as_ref().unwrap_or(&self.paths.plan);
        let plan = path_word(plan);
        let flags = self.common_flags();
        format!("holdout oracle --manifest {plan} --sha256 {pin}{flags} --base HEAD")
    }

    fn common_flags(&self) -> String {
        let mut text = String::new();
        if self.flags.cwd != Path::new(".") {
            text += &format!(" --cwd {}", path_word(&self.flags.cwd));
        }
        if self.flags.seal {
            text += &format!(" --plan-key {}", path_word(&self.paths.key));
        }
        text
    }
}

fn row(name: &str, text: &str) -> String {
    format!("{name:<17}{}\n", one_line(text))
}

fn list(items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    if items.is_empty() {
        "none found".to_owned()
    } else {
        items.join(" ")
    }
}

fn path_word(path: &Path) -> String {
    shell_word(&path.to_string_lossy())
}
