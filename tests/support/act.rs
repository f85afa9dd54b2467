//! Runs a workflow under nektos/act, with stand-ins for GitHub's own actions, and with holdout as a
//! release has it: its `action.yml` names a built image.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use serde_json::{Value, json};

use super::fixture::Fixture;
use super::github::{GitHub, REPOSITORY, TOKEN};
use super::{image, project, tool};

pub(crate) const HOLDOUT: &str = "tools/holdout";
pub(crate) const HOLDOUT_COMMIT: &str = "1234567890123456789012345678901234567890";
const REUSABLE: &str = ".github/workflows/holdout.yml";

pub(crate) struct Act<'a> {
    fixture: &'a Fixture,
    github: &'a GitHub,
    /// Each action's `NAME@COMMIT=FOLDER`.
    actions: Vec<String>,
    pub(crate) secrets: Value,
}

impl<'a> Act<'a> {
    /// Takes the candidate's branch `main` for the default branch, and its head for the pull request's.
    pub(crate) fn new(fixture: &'a Fixture, github: &'a GitHub) -> Self {
        let checkouts = fixture.path("store/checkouts");
        for (branch, reference) in [("main", "main"), ("topic", &fixture.head())] {
            let folder = checkouts.join(REPOSITORY).join(reference);
            fixture.git(&["clone", "--branch", branch, ".", folder.to_str().unwrap()]);
        }

        // act reads the workflows here, and gives the job's workspace the same path.
        fixture.git(&["clone", "--branch", "main", ".", "../workspace"]);

        // The job's image has only sh. act gives the script as bash's last argument.
        let bash = fixture.path("store/bash");
        write(
            &bash,
            "#!/bin/sh\nfor script; do :; done\nexec sh -e \"$script\"\n",
        );
        std::fs::set_permissions(bash, Permissions::from_mode(0o755)).unwrap();

        let release = checkouts.join(HOLDOUT).join(HOLDOUT_COMMIT);
        let read = |path| std::fs::read_to_string(project(path)).unwrap();
        let built = format!("image: docker://{}", tool("HOLDOUT_ACTION_IMAGE"));
        write(
            &release.join("action.yml"),
            &read("action.yml").replace("image: Dockerfile.action", &built),
        );
        // act lacks these two fields of the context `job`.
        let workflow = read(REUSABLE)
            .replace("{{ job.workflow_repository", &format!("{{{{ '{HOLDOUT}'"))
            .replace("{{ job.workflow_sha", &format!("{{{{ '{HOLDOUT_COMMIT}'"));
        write(&release.join(REUSABLE), &workflow);

        let mut actions = vec![format!("{HOLDOUT}@{HOLDOUT_COMMIT}={}", release.display())];
        for found in Regex::new(r"actions/([\w-]+)@\w+")
            .unwrap()
            .captures_iter(&workflow)
        {
            actions.push(format!(
                "{}={}",
                &found[0],
                stand_in(fixture, &found[1]).display()
            ));
        }
        Self {
            fixture,
            github,
            actions,
            secrets: json!({ "GITHUB_TOKEN": TOKEN }),
        }
    }

    /// Runs a workflow of the default branch. Gives whether all its jobs passed, and its log.
    pub(crate) fn run(&self, workflow: &str, event_name: &str, mut event: Value) -> (bool, String) {
        let path = |name| self.fixture.path(name);
        event["repository"] = json!({ "full_name": REPOSITORY, "default_branch": "main" });
        write(&path("event.json"), &event.to_string());
        // JSON is YAML too, and act reads a file of secrets as that.
        write(&path("secrets.yml"), &self.secrets.to_string());
        let store = path("store").display().to_string();
        let job_image = image("node");

        let mut act = Command::new(tool("HOLDOUT_TEST_ACT"));
        self.fixture
            .at_home(&mut act)
            .env("ACT_DISABLE_VERSION_CHECK", "1")
            .current_dir(path("workspace"));
        act.args([
            event_name,
            "--workflows",
            &format!(".github/workflows/{workflow}"),
        ]);
        act.arg("--eventpath")
            .arg(path("event.json"))
            .arg("--secret-file")
            .arg(path("secrets.yml"));
        act.args([
            "--platform",
            &format!("ubuntu-24.04={}", job_image.split_once('@').unwrap().1),
        ]);
        act.args([
            "--pull=false",
            "--action-offline-mode",
            "--no-cache-server",
            "--no-skip-checkout",
            "--rm",
        ]);
        act.args([
            "--artifact-server-addr",
            "127.0.0.1",
            "--cache-server-addr",
            "127.0.0.1",
        ]);
        act.args([
            "--container-options",
            &format!("--volume {store}:{store} --volume {store}/bash:/usr/bin/bash"),
        ]);
        for action in &self.actions {
            act.args(["--local-repository", action]);
        }
        for variable in [
            format!("STORE={store}"),
            format!("GITHUB_REPOSITORY={REPOSITORY}"),
            format!("GITHUB_SERVER_URL={}", self.github.origin()),
            format!("GITHUB_API_URL={}", self.github.url()),
            format!("GITHUB_GRAPHQL_URL={}/graphql", self.github.url()),
        ] {
            act.args(["--env", &variable]);
        }
        let output = act.output().unwrap();
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(
            self.github.state().violations,
            Vec::<String>::new(),
            "{log}"
        );
        (output.status.success(), log)
    }
}

fn stand_in(fixture: &Fixture, name: &str) -> PathBuf {
    let folder = fixture.path("actions").join(name);
    write(&folder.join("name"), name);
    write(
        &folder.join("main.cjs"),
        include_str!("actions/stand_in.cjs"),
    );
    write(
        &folder.join("action.yml"),
        "name: stand-in\ndescription: stand-in\nruns: {using: node20, main: main.cjs}\n",
    );
    folder
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}
