//! What `holdout init` tells its user: what it found in the project, and what to do next.

use std::iter::once;
use std::path::Path;

use holdout_protocol::digest::Digest;
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{defuse, one_line, quoted, quoted_path, shell_word};

use super::flags::{Flags, usual_image};
use super::paths::Paths;
use crate::authoring::init::PlanLocation;
use crate::authoring::project::Project;
use crate::host_image::is_of_this_machine;

const WITHOUT_SPLIT_TESTS: &str = "\
holdout splits the tests of Jest, mocha and node:test. Today this project can use:
- holdout verify, which runs the base's tests on a pull request's code. That code can forge a pass.
- holdout oracle with cases, which cannot be forged. Write them, or import them with holdout plan import.
";

/// Gives a table of what was found in the project, so that the user can spot a wrong guess.
pub(super) fn findings(project: &Project) -> String {
    let test_words = project
        .test_command
        .iter()
        .flatten()
        .map(|word| shell_word(word));
    let needed_files = project.generated.iter().map(|(path, _)| path.clone());

    let mut table = match (&project.service, &project.program) {
        (Some(service), _) => {
            let command = list(service.command.iter().map(|word| shell_word(word)));
            row("service", &format!("{command} ({})", service.framework))
                + &row("port", &service.port.to_string())
                + &row("OpenAPI", &list(service.openapi.iter().cloned()))
                + &row("routes", &service.routes.join(" "))
        }
        (None, Some(program)) => row("program", &program.path),
        (None, None) => row("entry point", &list(project.module.iter().cloned())),
    };
    table += &row("test command", &list(test_words));
    let dependencies = &project.dependencies;
    table += &row("dependencies", &list(dependencies.files.iter().cloned()));
    for (name, words) in [
        ("their groups", &dependencies.groups),
        ("added to them", &dependencies.add),
    ] {
        if !words.is_empty() {
            table += &row(name, &words.join(" "));
        }
    }
    table += &row("ignored, needed", &list(needed_files));
    if !project.ignored.is_empty() {
        let files = project.ignored.join(" ");
        let text = format!("{files} (put any that is needed under files in the plan)");
        table += &row("ignored, named", &text);
    }
    if let Some(suite) = &project.split_suite {
        let (runner, args) = suite.runner(project.has_pytest);
        let args = args.iter().map(|word| shell_word(word));
        table += &row("split tests", &list(once(runner.to_owned()).chain(args)));
        table += &row("code under test", &suite.code.join(" "));
        if suite.is_partial {
            table += "The test script starts a runner more than once. Give each further run a group \
                      in the plan.\n";
        }
    }
    if let Some(reason) = &project.why_not_split {
        table += &row("split tests", &format!("none, because {reason}"));
        table += WITHOUT_SPLIT_TESTS;
    }
    if let Some(framework) = project.unused_framework {
        let text = format!("{framework} (to check it over HTTP instead, pass --boundary http)");
        table += &row("web application", &text);
    }
    table
}

/// What the command wrote, as far as the next steps depend on it.
pub(super) struct Written<'a> {
    pub(super) flags: &'a Flags,
    pub(super) paths: &'a Paths,
    pub(super) location: &'a PlanLocation,
    pub(super) pin: Digest,
    pub(super) project: &'a Project,
    pub(super) image: &'a ImageRef,
    /// The repository's `OWNER/NAME` on GitHub, if a remote tells it.
    pub(super) repository: Option<String>,
}

impl Written<'_> {
    /// Gives the numbered steps that lead from the written files to a required check.
    pub(super) fn next_steps(&self) -> String {
        let mut steps = Vec::new();
        if self.has_split_tests() {
            let check = self.check_command();
            steps.push(format!("See what a pull request would get:\n     {check}"));
        } else {
            let record = self.record_command();
            steps.push(format!(
                "Turn the tests into cases. This prints the pin:\n     {record}"
            ));
            steps.push(format!("Try it:\n     {}", self.oracle_command()));
            if self.project.service.is_some() {
                steps[0] += &format!(
                    "\n   Until then the plan checks only its first few requests, and its pin is {}.",
                    self.pin
                );
            }
        }
        if is_of_this_machine(self.image) {
            steps.push(self.image_step());
        }
        if let PlanLocation::Apart { repository } = self.location {
            steps.push(format!(
                "Push {} to a private repository, {} in the workflow. Put a token that reads it into \
                 the variable HOLDOUT_PLAN_TOKEN.",
                quoted_path(&self.paths.private_folder),
                quoted(repository),
            ));
        }
        let setup = self.setup_command();
        steps.push(format!(
            "Require the check on GitHub, with an administrator's token in GH_TOKEN:\n     {setup}"
        ));

        let mut text: String = steps
            .iter()
            .enumerate()
            .map(|(index, step)| format!("{}. {step}\n", index + 1))
            .collect();
        if self.has_split_tests() {
            text += &self.note_on_cases();
        }
        format!("\nNext:\n{}", defuse(text.trim_end()))
    }

    fn has_split_tests(&self) -> bool {
        self.project.split_suite.is_some()
    }

    fn image_step(&self) -> String {
        let project = self.project;
        let advice = if self.has_split_tests()
            || project.service.is_some()
            || project.program.is_some()
        {
            let image = usual_image(project);
            format!("For one that it can, start again with holdout init --force --image {image}.")
        } else {
            "Put one from holdout image pull into the plan, then run holdout plan pin.".to_owned()
        };
        format!("A runner cannot get this machine's image. {advice}")
    }

    fn check_command(&self) -> String {
        let mut command = format!("holdout check{}", self.common_flags());
        if let PlanLocation::Apart { .. } = self.location {
            command += &format!(" --manifest {}", path_word(&self.paths.plan));
        }
        command
    }

    fn setup_command(&self) -> String {
        let repository = shell_word(self.repository.as_deref().unwrap_or("OWNER/REPO"));
        let mut command = format!("holdout setup {repository}{}", self.common_flags());
        if self.flags.release.is_none() {
            command += " --release OWNER/holdout@COMMIT";
        }
        command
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

    fn oracle_command(&self) -> String {
        let plan = path_word(&self.paths.plan);
        let flags = self.common_flags();
        format!("holdout oracle --manifest {plan} --sha256 PIN{flags} --base HEAD")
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
