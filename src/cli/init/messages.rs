//! What `holdout init` tells its user: what it found in the project, and what to do next.

use std::path::Path;

use holdout_protocol::text::{defuse, one_line, quoted, quoted_path, shell_word};

use super::flags::{Flags, PLACEHOLDER_REPOSITORY};
use super::paths::Paths;
use crate::authoring::init::PlanLocation;
use crate::authoring::project::Project;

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

/// Gives the numbered steps that lead from the written files to a required check. `is_host_image`
/// tells that the plan's image exists only on this machine.
pub(super) fn next_steps(
    flags: &Flags,
    paths: &Paths,
    keeping: &PlanLocation,
    is_host_image: bool,
) -> String {
    let plan = path_word(&paths.plan);
    let workflow = path_word(&paths.workflow);
    let mut common_flags = String::new();
    if flags.cwd != Path::new(".") {
        common_flags += &format!(" --cwd {}", path_word(&flags.cwd));
    }
    if flags.seal {
        common_flags += &format!(" --plan-key {}", path_word(&paths.key));
    }

    let record = format!("holdout plan record --out {plan}{common_flags} --workflow {workflow}");
    let oracle = format!("holdout oracle --manifest {plan} --sha256 PIN{common_flags} --base HEAD");
    let mut steps = vec![
        format!("Turn the tests into cases. This prints the pin:\n     {record}"),
        format!("Try it:\n     {oracle}"),
    ];
    if is_host_image {
        let step = "A runner cannot get this machine's image. Put one from holdout image pull \
            into the plan, then run holdout plan pin.";
        steps.push(step.to_owned());
    }
    if flags.release.is_none() {
        steps.push(format!(
            "In the workflow, name holdout's repository and a release's commit in place of \
             {PLACEHOLDER_REPOSITORY} and the zeros."
        ));
    }
    steps.push(publishing_step(paths, keeping));
    steps.push("Require the check:\n     holdout protect OWNER/REPO --apply".to_owned());

    let numbered: String = steps
        .iter()
        .enumerate()
        .map(|(index, step)| format!("{}. {step}\n", index + 1))
        .collect();
    format!("\nNext:\n{}", defuse(numbered.trim_end()))
}

/// Says how the plan gets to where the workflow can read it.
fn publishing_step(paths: &Paths, keeping: &PlanLocation) -> String {
    match keeping {
        PlanLocation::Sealed(_) => format!(
            "Add {} to the repository's secrets as HOLDOUT_PLAN_KEY. Merge the sealed plan, then \
             the workflow.",
            quoted_path(&paths.key)
        ),
        PlanLocation::Apart { repository, .. } => format!(
            "Push {} to a private repository, {} in the workflow. Add a token that reads it to \
             the secrets as HOLDOUT_PLAN_TOKEN, and merge the workflow.",
            quoted_path(&paths.private_folder),
            quoted(repository),
        ),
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
