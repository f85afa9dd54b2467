//! Starts `holdout action` with the variables and files that GitHub's runner gives it.

use std::collections::BTreeMap;
use std::process::{Command, Output};

use serde_json::{Value, json};

use super::fixture::Fixture;
use super::github::{GitHub, REPOSITORY, TOKEN};
use super::holdout;
use super::outcome::Outcome;

pub(crate) struct Job<'a> {
    fixture: &'a Fixture,
    github: &'a GitHub,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) event: Value,
}

pub(crate) struct Step {
    /// The report, with the step's whole log as its `stderr`.
    pub(crate) outcome: Outcome,
    pub(crate) summary: String,
    pub(crate) outputs: BTreeMap<String, String>,
}

impl<'a> Job<'a> {
    /// Makes a job for a pull request into `main` whose head is checked out.
    pub(crate) fn new(fixture: &'a Fixture, github: &'a GitHub) -> Self {
        let (manifest, pin) = fixture.pinned();
        let repository = json!({ "full_name": REPOSITORY, "default_branch": "main" });
        let event = json!({
            "repository": repository,
            "pull_request": {
                "head": { "sha": fixture.head(), "ref": "topic", "repo": repository },
                "base": { "sha": "b".repeat(40), "ref": "main", "repo": repository },
            },
        });
        Self {
            fixture,
            github,
            env: BTreeMap::new(),
            event,
        }
        .var("GITHUB_ACTIONS", "true")
        .var("GITHUB_EVENT_NAME", "pull_request")
        .var("GITHUB_SHA", &"a".repeat(40))
        .var("GITHUB_REPOSITORY", REPOSITORY)
        .var("GITHUB_API_URL", &github.url())
        .var("GITHUB_SERVER_URL", "https://github.example")
        .var("GITHUB_RUN_ID", "7")
        .var("ACTIONS_RUNTIME_TOKEN", "runtime-secret")
        .input("manifest", &manifest)
        .input("sha256", &pin)
        .input("candidate", "candidate")
        .input("check-name", "holdout")
        .input("token", TOKEN)
        .input("base", "")
    }

    pub(crate) fn var(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self
    }

    pub(crate) fn input(self, name: &str, value: &str) -> Self {
        self.var(&format!("INPUT_{}", name.to_ascii_uppercase()), value)
    }

    /// Replaces the event that started the job, and keeps the old one's repository.
    pub(crate) fn on(mut self, name: &str, mut event: Value) -> Self {
        event["repository"] = self.event["repository"].take();
        Self { event, ..self }.var("GITHUB_EVENT_NAME", name)
    }

    pub(crate) fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        *self.event.pointer_mut(pointer).unwrap() = value.into();
        self
    }

    /// Writes the runner's files, which are in `workflow` and `file_commands` beside the candidate.
    pub(crate) fn prepare(&self) {
        let files = [
            ("workflow/event.json", &*self.event.to_string()),
            ("file_commands/summary", ""),
            ("file_commands/output", ""),
        ];
        for (path, content) in files {
            std::fs::create_dir_all(self.fixture.path(path).parent().unwrap()).unwrap();
            std::fs::write(self.fixture.path(path), content).unwrap();
        }
    }

    pub(crate) fn command(&self) -> Command {
        self.prepare();
        let mut command = holdout();
        self.fixture
            .at_home(&mut command)
            .arg("action")
            .current_dir(self.fixture.path(""));
        command
            .env("GITHUB_EVENT_PATH", "workflow/event.json")
            .env("GITHUB_STEP_SUMMARY", "file_commands/summary");
        command
            .env("GITHUB_OUTPUT", "file_commands/output")
            .envs(&self.env);
        command
    }

    #[track_caller]
    pub(crate) fn run(&self) -> Step {
        self.finish(&self.command().output().unwrap())
    }

    /// Reads what the step wrote, and checks all that must hold of every step.
    #[track_caller]
    pub(crate) fn finish(&self, output: &Output) -> Step {
        let read = |path: &str| std::fs::read_to_string(self.fixture.path(path)).unwrap();
        let log = String::from_utf8([&output.stderr[..], &output.stdout].concat()).unwrap();
        let pairs = read("file_commands/output");
        let outputs: BTreeMap<_, _> = pairs
            .lines()
            .map(|line| line.split_once('=').unwrap())
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        let report = read(
            outputs
                .get("report")
                .unwrap_or_else(|| panic!("no report:\n{log}")),
        );
        let outcome = Outcome::checked(report.as_bytes(), log, output.status.code());
        let summary = read("file_commands/summary");

        outcome
            .has("/verdict", &outputs["verdict"])
            .never_says("ghs_");
        for count in ["planned", "completed", "passed"] {
            outcome.has(&format!("/{count}"), outputs[count].parse::<u64>().ok());
        }
        assert!(
            summary.contains(&outputs["verdict"])
                && summary.len() <= 1 << 20
                && !summary.contains("ghs_")
        );
        for line in outcome.stderr.split(['\n', '\r']) {
            let is_ours = line.starts_with("::error title=holdout::")
                || line.starts_with("::warning title=holdout::");
            assert!(
                !line.contains("##[") && (is_ours || !line.trim_start().starts_with("::")),
                "a command in the log: {line}"
            );
        }
        let state = self.github.state();
        assert_eq!(state.violations, Vec::<String>::new());
        Step {
            outcome,
            summary,
            outputs,
        }
    }
}
