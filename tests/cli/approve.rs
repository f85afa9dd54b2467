//! Tests `holdout plan approve`, which adds a commit to a plan's references and pins the plan
//! again.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{holdout, project, sha256, succeed};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// Gives the text of a plan in which groups `a` and `b` share the revision `first` through a YAML
/// alias, and group `c` has the revision `last`.
fn plan(first: &str, last: &str) -> String {
    let digest = "a".repeat(64);
    let target = "module: a.cjs\n    export: a\n    cases:";
    format!(
        "# Ours.\nprotocol: holdout-v1\nimage: example@sha256:{digest}\nruntime: node\ngroups:
  - name: a\n    reference: &ref {{ rev: {first} }} # shared\n    {target} [{{args: [secret]}}]
  - name: b\n    reference: *ref\n    {target} [{{args: [2]}}]
  - name: fixed\n    {target} [{{args: [3], expected: 3}}]
  - name: c\n    {target} [{{args: [4]}}]\n    reference:\n      rev:\n        - {last}\n"
    )
}

fn original() -> String {
    plan("base", "base # always")
}

fn approved() -> String {
    plan(
        &format!("[base, \"{COMMIT}\"]"),
        &format!("base # always\n        - \"{COMMIT}\""),
    )
}

/// Gives the example workflow, pinned to `plan`.
fn workflow(plan: &str) -> String {
    std::fs::read_to_string(project("examples/workflows/app.yml"))
        .unwrap()
        .replace(&"0".repeat(64), &sha256(plan))
}

/// A temporary folder that starts with the original plan and a workflow that pins it.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("plan.yaml", &original());
        folder.write("ci.yml", &workflow(&original()));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn files(&self) -> BTreeMap<String, String> {
        let names = self
            .0
            .path()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.map(|name| (name.clone(), self.read(&name))).collect()
    }

    /// Gives the command `holdout plan` with `words`, in which `@` stands for [`COMMIT`].
    fn command(&self, words: &str) -> Command {
        let mut command = holdout();
        command
            .arg("plan")
            .args(words.replace('@', COMMIT).split(' '))
            .current_dir(self.0.path());
        command
    }

    /// Seals the plan to two new keys, `key` and `other`, and gives the public half of `other`.
    fn seal_for_two(&self) -> String {
        succeed(&mut self.command("seal plan.yaml --new-key other"));
        let other = self
            .read("other")
            .split_whitespace()
            .find(|word| word.starts_with("age1"))
            .unwrap()
            .to_owned();
        succeed(&mut self.command(&format!("seal plan.yaml --new-key key --recipient {other}")));
        other
    }
}

#[test]
fn an_approval_changes_only_the_revisions_and_the_pin() {
    let folder = Folder::new();
    let words = format!(
        "approve plan.yaml {} --workflow ci.yml",
        COMMIT.to_uppercase()
    );
    for said in ["with --remove", "Nothing was changed"] {
        let output = folder.command(&words).output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(said),
            "{output:?}"
        );
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            sha256(approved()) + "\n"
        );
        assert_eq!(
            [folder.read("plan.yaml"), folder.read("ci.yml")],
            [approved(), workflow(&approved())]
        );
    }
    let removed = plan("[base]", "base # always");
    for _ in 0..2 {
        assert_eq!(
            succeed(&mut folder.command(&format!("{words} --remove"))),
            sha256(&removed)
        );
        assert_eq!(
            [folder.read("plan.yaml"), folder.read("ci.yml")],
            [removed.clone(), workflow(&removed)]
        );
    }
}

#[test]
fn a_named_group_does_not_approve_for_those_that_alias_it() {
    let folder = Folder::new();
    succeed(&mut folder.command("approve plan.yaml @ --group a"));
    let expected =
        plan(&format!("[base, \"{COMMIT}\"]"), "base # always").replace("*ref", "{rev: base}");
    assert_eq!(folder.read("plan.yaml"), expected);
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let folder = Folder::new();
    let [file, link] = ["plan.yaml", "link.yaml"].map(|name| folder.0.path().join(name));
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o660)).unwrap();
    std::os::unix::fs::symlink("plan.yaml", &link).unwrap();
    succeed(&mut folder.command("approve link.yaml @"));
    assert!(link.is_symlink());
    assert_eq!(
        (
            folder.read("plan.yaml"),
            file.metadata().unwrap().permissions().mode() & 0o777
        ),
        (approved(), 0o660)
    );
}

#[test]
fn a_sealed_plan_stays_sealed_to_all_its_readers() {
    let folder = Folder::new();
    let other = folder.seal_for_two();
    std::fs::remove_file(folder.0.path().join("plan.yaml")).unwrap();
    let words =
        format!("approve plan.yaml.age @ --plan-key key --recipient {other} --workflow ci.yml");
    assert_eq!(succeed(&mut folder.command(&words)), sha256(approved()));
    let files = folder.files();
    assert!(
        files["ci.yml"] == workflow(&approved())
            && files.values().all(|text| !text.contains("[secret]"))
    );
    for key in ["key", "other"] {
        let words = format!("approve plan.yaml.age @ --plan-key {key}");
        assert_eq!(succeed(&mut folder.command(&words)), sha256(approved()));
    }
    assert_eq!(folder.files(), files);
}

#[test]
fn a_refusal_leaves_every_file_as_it_was() {
    let folder = Folder::new();
    folder.seal_for_two();
    let eight: Vec<_> = (1..=8)
        .map(|digit| format!("'{}'", digit.to_string().repeat(40)))
        .collect();
    folder.write(
        "full.yaml",
        &plan(&format!("[{}]", eight.join(", ")), "base"),
    );
    folder.write(
        "only.yaml",
        &plan(&format!("[base, '{COMMIT}']"), &format!("'{COMMIT}'")),
    );
    folder.write("invalid.yaml", &original().replace("runtime", "runtim"));
    folder.write(
        "none.json",
        &std::fs::read_to_string(project("tests/samples/holdout-v1.json")).unwrap(),
    );
    folder.write("stale.yml", &workflow("another plan"));
    let before = folder.files();
    for (words, cause) in [
        ("plan.yaml main", "git rev-parse"),
        ("plan.yaml 0123456", "full ID"),
        ("plan.yaml @ --group a --group z", "no group \"z\""),
        ("plan.yaml @ --group fixed", "not compared with a commit"),
        ("plan.yaml @ --recipient age1", "not sealed"),
        (
            "plan.yaml @ --workflow ci.yml --workflow stale.yml",
            "present pin",
        ),
        (
            "plan.yaml @ --workflow ci.yml --workflow gone.yml",
            "cannot be read",
        ),
        ("plan.yaml @ --workflow plan.yaml", "no sha256 input"),
        ("none.json @", "No group"),
        ("invalid.yaml @", "refused at line"),
        ("full.yaml @", "8 revisions"),
        ("only.yaml @ --remove", "only reference"),
        ("plan.yaml.age @", "--plan-key"),
        (
            "plan.yaml.age @ --plan-key key --workflow ci.yml",
            "locked out",
        ),
        (
            "plan.yaml.age @ --plan-key key --recipient nobody",
            "not an age public key",
        ),
    ] {
        let output = folder
            .command(&format!("approve {words}"))
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && output.stdout.is_empty() && said.contains(cause),
            "{words}: {said}"
        );
        assert!(
            !said.contains("secret") && folder.files() == before,
            "{words}"
        );
    }
}
