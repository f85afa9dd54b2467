//! What a run printed, with assertions that can be chained. Making an [`Outcome`] checks what must
//! hold of every run: stdout is one report, it fits its schema, and the exit code is its verdict's.

use std::process::{Command, Output};

use serde_json::{Value, json};

use super::{assert_valid, schema};

pub(crate) struct Outcome {
    pub(crate) report: Value,
    pub(crate) stderr: String,
}

impl Outcome {
    #[track_caller]
    pub(crate) fn of(command: &mut Command) -> Self {
        Self::from_output(&command.output().unwrap())
    }

    #[track_caller]
    pub(crate) fn from_output(output: &Output) -> Self {
        let stderr = String::from_utf8(output.stderr.clone()).unwrap();
        Self::checked(&output.stdout, stderr, output.status.code())
    }

    #[track_caller]
    pub(crate) fn checked(report: &[u8], stderr: String, exit: Option<i32>) -> Self {
        let report: Value = serde_json::from_slice(report)
            .unwrap_or_else(|error| panic!("not one report: {error}\n{stderr}"));
        // Only a suite's report has an assurance. Each verdict's position is its exit code.
        let (kind, verdicts) = match report.get("assurance") {
            Some(_) => (
                "suite-report",
                ["SUITE_PASSED", "SUITE_FAILED", "CANNOT_VERIFY"],
            ),
            None => ("report", ["VERIFIED", "ORACLE_RED", "CANNOT_VERIFY"]),
        };
        assert_valid(
            &schema(&format!("{kind}-v{}", report["schema_version"])),
            &report,
        );
        let expected_exit = verdicts.iter().position(|name| report["verdict"] == *name);
        assert_eq!(
            exit,
            expected_exit.map(|code| code as i32),
            "{report}\n{stderr}"
        );
        Self { report, stderr }
    }

    #[track_caller]
    pub(crate) fn verified(&self) -> &Self {
        let planned = self.report["planned"].as_u64().unwrap();
        self.has("/verdict", "VERIFIED")
            .counts(planned, planned, planned)
    }

    #[track_caller]
    pub(crate) fn red(&self) -> &Self {
        self.has("/verdict", "ORACLE_RED")
    }

    #[track_caller]
    pub(crate) fn cannot_verify(&self, reason: &str) -> &Self {
        self.has("/verdict", "CANNOT_VERIFY").has("/reason", reason)
    }

    #[track_caller]
    pub(crate) fn counts(&self, planned: u64, completed: u64, passed: u64) -> &Self {
        self.has("/planned", planned)
            .has("/completed", completed)
            .has("/passed", passed)
    }

    #[track_caller]
    pub(crate) fn unbound(&self) -> &Self {
        self.has("/binding", Value::Null)
    }

    /// Asserts that the report has `expected` at a JSON Pointer. An absent field counts as null.
    #[track_caller]
    pub(crate) fn has(&self, pointer: &str, expected: impl serde::Serialize) -> &Self {
        assert_eq!(
            self.report.pointer(pointer).unwrap_or(&Value::Null),
            &json!(expected),
            "at {pointer}\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(
            self.stderr.contains(text),
            "{text:?} is not in:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn never_says(&self, text: &str) -> &Self {
        assert!(
            !self.stderr.contains(text) && !self.report.to_string().contains(text),
            "{text:?} is in:\n{}\n{}",
            self.stderr,
            self.report
        );
        self
    }

    /// Gives the flag that approves what the run has offered.
    pub(crate) fn approval(&self) -> String {
        let digest = self.report["approval"]["digest"].as_str();
        let digest = digest.unwrap_or_else(|| panic!("no offer:\n{}", self.stderr));
        format!("--approve={digest}")
    }
}
