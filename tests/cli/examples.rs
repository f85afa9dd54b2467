//! Tests that the examples run as the README says. Each example's script checks its own verdicts.

use std::process::Command;

use serde_json::Value;

use crate::support::fixture::Fixture;
use crate::support::{image, project, succeed};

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
fn the_json_plan_to_copy_passes_a_right_median() {
    let median = "exports.median = (numbers) => {
        const sorted = [...numbers].sort((a, b) => a - b);
        return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
    };";
    let text = std::fs::read(project("examples/plan.json")).unwrap();
    let mut plan: Value = serde_json::from_slice(&text).unwrap();
    plan["image"] = image("node").into();
    Fixture::new(&[("lib/median.cjs", median)])
        .plan("plan.json", plan.to_string())
        .run()
        .verified()
        .counts(4, 4, 4);
}

#[test]
fn each_project_passes_and_its_planted_bug_is_red() {
    for example in [
        "typescript",
        "python-package",
        "compiled-cli",
        "paging-client",
        "postgres-service",
    ] {
        let output = run(&format!("examples/{example}/run"));
        assert!(
            output.contains("VERIFIED: ") && output.contains("ORACLE_RED: "),
            "{output}"
        );
    }
}
