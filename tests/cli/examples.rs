//! Tests that the examples run as the README says. Each example's script checks its own verdicts.

use std::process::Command;

use crate::support::{project, succeed};

fn run(path: &str) -> String {
    succeed(
        Command::new("sh")
            .args(["-c", "\"$0\" 2>&1"])
            .arg(project(path))
            .env("HOLDOUT", env!("CARGO_BIN_EXE_holdout"))
            .env_remove("GITHUB_ACTIONS"),
    )
}

#[test]
fn the_quick_start_shows_all_three_verdicts() {
    let output = run("examples/quickstart");
    assert!(
        ["VERIFIED: ", "ORACLE_RED: ", "CANNOT_VERIFY: "]
            .iter()
            .all(|verdict| output.contains(verdict)),
        "{output}"
    );
}

#[test]
fn each_project_passes_and_its_planted_bug_is_red() {
    for example in [
        "typescript",
        "python-package",
        "compiled-cli",
        "paging-client",
    ] {
        let output = run(&format!("examples/{example}/run"));
        assert!(
            output.contains("VERIFIED: ") && output.contains("ORACLE_RED: "),
            "{output}"
        );
    }
}
