//! A candidate's repository, with a folder beside it for the plan.

use std::cell::RefCell;
use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::outcome::Outcome;
use super::{holdout, image, sha256, succeed, tool};

pub(crate) const SUM: &str = "exports.sum = (a, b) => a + b;";

pub(crate) struct Fixture {
    folder: TempDir,
    /// The plan's path and its pin.
    plan: RefCell<(String, String)>,
}

impl Fixture {
    /// Makes a repository whose first commit has `files`, each given as its path and its content.
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let fixture = Self {
            folder: TempDir::new().unwrap(),
            plan: RefCell::default(),
        };
        for name in ["candidate", "trusted", "home"] {
            std::fs::create_dir(fixture.path(name)).unwrap();
        }
        fixture.git(&["init", "--initial-branch=main"]);
        fixture.commit(files);
        fixture
    }

    /// Makes a repository with an honest `sum.cjs`, and a plan of two cases that it passes.
    pub(crate) fn honest() -> Self {
        let fixture = Self::new(&[("sum.cjs", SUM)]);
        fixture.json_rpc(&[sum_case(2, 3, 5), sum_case(1, 1, 2)]);
        fixture
    }

    pub(crate) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    pub(crate) fn candidate(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path("candidate").join(path)
    }

    /// Writes a file of the candidate's, and makes it executable if it is a script.
    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.candidate(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, &content).unwrap();
        if content.as_ref().starts_with(b"#!") {
            std::fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
        }
    }

    /// Replaces a text in a file of the candidate's, which must hold it.
    #[track_caller]
    pub(crate) fn replace(&self, path: &str, old: &str, new: &str) {
        let text = std::fs::read_to_string(self.candidate(path)).unwrap();
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replace(old, new));
    }

    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) {
        symlink(target, self.candidate(path)).unwrap();
    }

    /// Writes `files`, commits all changes, and gives the new commit's ID.
    pub(crate) fn commit(&self, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write(path, content);
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=change"]);
        self.head()
    }

    pub(crate) fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let settings = [
            "user.name=Test",
            "user.email=test@example.com",
            "protocol.file.allow=always",
            "safe.directory=*",
        ];
        let mut git = Command::new("git");
        self.at_home(&mut git).current_dir(self.candidate(""));
        for setting in settings {
            git.args(["-c", setting]);
        }
        succeed(git.args(arguments))
    }

    /// Writes a plan and pins it.
    pub(crate) fn plan(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = format!("trusted/{name}");
        std::fs::write(self.path(&path), &bytes).unwrap();
        self.pin_as(&path, &sha256(bytes))
    }

    pub(crate) fn pin_as(&self, path: &str, pin: &str) -> &Self {
        self.plan.replace((path.to_owned(), pin.to_owned()));
        self
    }

    pub(crate) fn pinned(&self) -> (String, String) {
        self.plan.borrow().clone()
    }

    pub(crate) fn json_rpc(&self, cases: &[Value]) -> &Self {
        self.plan("plan.json", json_rpc_plan(cases).to_string())
    }

    /// Writes and pins a `holdout-v1` plan in YAML. `rest` is all the text that follows its
    /// runtime.
    pub(crate) fn v1(&self, runtime: &str, rest: &str) -> &Self {
        let image = image(match runtime {
            "command" => "sh",
            "http" => "python",
            _ => runtime,
        });
        self.plan(
            "plan.yaml",
            format!("protocol: holdout-v1\nimage: {image}\nruntime: {runtime}\n{rest}\n"),
        )
    }

    /// Gives a `shard` command of one run, whose base is the last commit.
    pub(crate) fn shard_against_head(&self, words: &[&str]) -> Command {
        let mut command = self.with_plan(&[&["shard"], words].concat(), "candidate");
        command
            .env("HOLDOUT_SHARD_KEY", "k".repeat(32))
            .env("GITHUB_RUN_ID", "7")
            .arg("--base=HEAD");
        command
    }

    /// Gives the command `holdout oracle` for the pinned plan and the candidate.
    pub(crate) fn oracle(&self) -> Command {
        self.with_plan(&["oracle"], "candidate")
    }

    pub(crate) fn with_plan(&self, subcommand: &[&str], checkout: &str) -> Command {
        let (manifest, pin) = self.pinned();
        let mut command = holdout();
        self.at_home(&mut command)
            .current_dir(self.path(""))
            .args(subcommand);
        command.args(["--manifest", &manifest, "--sha256", &pin, "--cwd", checkout]);
        command
    }

    #[track_caller]
    pub(crate) fn run(&self) -> Outcome {
        self.run_with(&[])
    }

    #[track_caller]
    pub(crate) fn run_with(&self, flags: &[&str]) -> Outcome {
        Outcome::of(self.oracle().args(flags))
    }

    /// Gives `command` the fixture's own home folder, so that it reads none of the user's settings.
    pub(crate) fn at_home<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("HOME", self.path("home"))
            .env_remove("XDG_CONFIG_HOME")
    }

    /// Writes a folder beside the plan, and gives the keys that pin it.
    pub(crate) fn pinned_folder(&self, name: &str, files: &[(&str, &str)]) -> String {
        let folder = self.path("trusted").join(name);
        for (path, content) in files {
            let path = folder.join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        let digest = succeed(holdout().args(["plan", "digest"]).arg(folder));
        format!("{{path: {name}, sha256: '{digest}'}}")
    }
}

/// Gives the pinned reference of an image of this machine's Python, with pytest in it. The image is
/// made once for all tests.
pub(crate) fn pytest_image() -> &'static str {
    static IMAGE: LazyLock<String> = LazyLock::new(|| {
        let steps = "COPY site /opt/site\nENV PYTHONPATH=/opt/site\n\
                     RUN [\"python3\", \"-m\", \"compileall\", \"-q\", \"/opt/site\"]";
        image_with("python", &tool("HOLDOUT_TEST_PYTEST"), steps)
    });
    &IMAGE
}

/// Does the same for this machine's Node, with Jest, mocha and TypeScript.
pub(crate) fn node_runners_image() -> &'static str {
    static IMAGE: LazyLock<String> = LazyLock::new(|| {
        let modules = tool("HOLDOUT_TEST_NODE_MODULES");
        image_with("node", &modules, "COPY site /node_modules")
    });
    &IMAGE
}

/// Does the same for this machine's Python, with two services: httpbin and Kinto.
pub(crate) fn services_image() -> &'static str {
    static IMAGE: LazyLock<String> = LazyLock::new(|| {
        let steps = "COPY site /opt/site\nENV PYTHONPATH=/opt/site\n\
                     RUN [\"python3\", \"-m\", \"compileall\", \"-qq\", \"-x\", \"setuptools\", \"/opt/site\"]";
        image_with("python", &tool("HOLDOUT_TEST_SERVICES"), steps)
    });
    &IMAGE
}

/// Builds on the image of an interpreter. `steps` find a copy of `folder` under the name `site`.
fn image_with(interpreter: &str, folder: &str, steps: &str) -> String {
    let fixture = Fixture::new(&[(".gitignore", "__pycache__")]);
    succeed(
        Command::new("cp")
            .args(["-R", folder])
            .arg(fixture.candidate("site")),
    );
    fixture.commit(&[]);
    let dockerfile = format!("FROM {}\n{steps}", image(interpreter));
    let plan = json!({
        "protocol": "holdout-v1",
        "image": { "dockerfile": dockerfile, "context": ["site"] },
        "suite": { "command": ["false"] },
    });
    fixture.plan("plan.json", plan.to_string());
    let mut build = fixture.with_plan(&["image", "build"], "candidate");
    succeed(build.args(["--base", "HEAD"]))
}

pub(crate) fn json_rpc_plan(cases: &[Value]) -> Value {
    json!({
        "protocol": "node-json-rpc-v1",
        "image": image("node"),
        "budget_secs": 120,
        "cases": cases,
    })
}

pub(crate) fn case(module: &str, export: &str, args: Value, expected: Value) -> Value {
    json!({ "module": module, "export": export, "args": args, "expected": expected })
}

pub(crate) fn sum_case(a: i64, b: i64, expected: i64) -> Value {
    case("sum.cjs", "sum", json!([a, b]), json!(expected))
}
