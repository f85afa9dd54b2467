//! Tests `holdout setup` against a stand-in for GitHub, with a stand-in for the user's browser.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use quick_xml::escape::unescape;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::app_key::KEY_PAIR;
use crate::support::engine::Proxy;
use crate::support::fixture::Fixture;
use crate::support::github::REPOSITORY;
use crate::support::hosting::{ADMIN_TOKEN, Hosting, Settings};
use crate::support::http::Response;
use crate::support::{holdout, succeed};

pub(crate) const RELEASE: &str = "--release=tools/holdout@1234567890123456789012345678901234567890";
const LAUNCHER: &str = ".github/workflows/holdout.yml";
const APP_KEY: &str = "environments/holdout/secrets/HOLDOUT_APP_PRIVATE_KEY";
const DIGEST: &str = "@sha256:0000000000000000000000000000000000000000000000000000000000000000";

pub(crate) struct Ended {
    pub(crate) code: i32,
    pub(crate) said: String,
}

impl Ended {
    #[track_caller]
    pub(crate) fn with(&self, code: i32, words: &str) -> &Self {
        assert!(
            self.code == code && self.said.contains(words),
            "not {code} and {words:?}, but {}:\n{}",
            self.code,
            self.said
        );
        self
    }
}

/// A checkout in which `holdout init` has run.
struct Project {
    fixture: Fixture,
    engine: Proxy,
}

impl Project {
    fn new(image: &str, flags: &[&str]) -> Self {
        let test = "import m\n\ndef test_f():\n    assert m.f() == 1\n";
        let fixture = Fixture::new(&[
            ("m.py", "def f():\n    return 1\n"),
            ("tests/test_m.py", test),
        ]);
        let mut init = holdout();
        init.args(["init", "--yes", "--image", &format!("{image}{DIGEST}")]);
        succeed(init.args(flags).current_dir(fixture.candidate("")));
        let engine = engine_with_registry();
        Self { fixture, engine }
    }

    fn usual() -> Self {
        Self::new("python", &[RELEASE])
    }

    fn set_up(&self, hosting: &Hosting, flags: &[&str]) -> Ended {
        let mut command = holdout();
        self.fixture
            .at_home(&mut command)
            .current_dir(self.fixture.candidate(""));
        command
            .args(["setup", "--engine", &self.engine.url()])
            .args(flags);
        run_with_browser(&mut command, hosting)
    }
}

/// Gives an engine whose registry has only the image `python`.
pub(crate) fn engine_with_registry() -> Proxy {
    Proxy::new(|request| {
        request
            .is("GET", "/distribution/")
            .then(|| match request.path.contains("/python@") {
                true => Response::json(200, &json!({ "Descriptor": {}, "Platforms": [] })),
                false => Response::error(401, "unauthorized"),
            })
    })
}

/// Runs `holdout setup` to its end, and does in a browser all that it asks for.
pub(crate) fn run_with_browser(command: &mut Command, hosting: &Hosting) -> Ended {
    command
        .args([REPOSITORY, "--api-url", &hosting.github.url()])
        .env("GH_TOKEN", ADMIN_TOKEN);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = String::new();
    for line in BufReader::new(child.stderr.take().unwrap()).lines() {
        let line = line.unwrap();
        let url = line.rsplit(' ').next().unwrap();
        if line.contains("Confirm the App") {
            confirm_app(url, hosting);
        } else {
            install_app(url, hosting);
        }
        said += &(line + "\n");
    }
    let output = child.wait_with_output().unwrap();
    said += &String::from_utf8(output.stdout).unwrap();
    for secret in [
        ADMIN_TOKEN,
        "PRIVATE KEY",
        KEY_PAIR.0.lines().nth(1).unwrap(),
        "AGE-SECRET-KEY",
    ] {
        assert!(!said.contains(secret), "{said}");
    }
    Ended {
        code: output.status.code().unwrap(),
        said,
    }
}

fn confirm_app(page_url: &str, hosting: &Hosting) {
    let page = browse(page_url);
    let form =
        Regex::new(r#"action="([^"?]*)\?state=(\w+)".*name="manifest" value="([^"]*)""#).unwrap();
    let (_, [action, state, manifest]) = form.captures(&page).unwrap().extract();
    assert_eq!(
        action,
        hosting.github.origin() + "/organizations/acme/settings/apps/new"
    );
    let manifest: Value = serde_json::from_str(&unescape(manifest).unwrap()).unwrap();
    assert!(manifest["name"].as_str().unwrap().len() <= 34 && manifest["url"].is_string());
    let back = manifest["redirect_url"].as_str().unwrap().to_owned();
    let code = hosting.hosted().confirm_app(manifest);

    assert!(browse(&format!("{back}?code={code}&state=guessed")).starts_with("HTTP/1.1 404"));
    let reply = browse(&format!("{back}?code={code}&state={state}"));
    if let Some(next) = reply.lines().find_map(|it| it.strip_prefix("location: ")) {
        install_app(next, hosting);
    }
}

/// Installs an App, if this is the address for that.
fn install_app(url: &str, hosting: &Hosting) {
    let id = url
        .strip_suffix("/installations/new")
        .and_then(|it| it.rsplit('-').next());
    hosting
        .hosted()
        .installed
        .extend(id.map(|it| it.parse::<u64>().unwrap()));
}

fn browse(url: &str) -> String {
    let (address, path) = url
        .strip_prefix("http://")
        .unwrap()
        .split_once('/')
        .unwrap();
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET /{path} HTTP/1.1\r\nhost: {address}\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap_or_default()
}

/// Gives a repository that has files, an environment, a secret and a ruleset of other people's.
fn repository_in_use() -> Hosting {
    let hosting = Hosting::new(&[
        ("README", "a widget"),
        ("CODEOWNERS", "/docs/ @acme/writers"),
        (
            ".github/workflows/deploy.yml",
            "jobs: {a: {environment: production}}",
        ),
    ]);
    let mut hosted = hosting.hosted();
    let settings = &mut hosted.settings;
    settings
        .environments
        .insert("production".to_owned(), (json!({}), Vec::new()));
    settings
        .secrets
        .insert("actions/secrets/DEPLOY".to_owned(), "theirs".to_owned());
    settings
        .rulesets
        .push(json!({ "id": 0, "name": "theirs", "rules": [{ "type": "deletion" }] }));
    drop(hosted);
    hosting
}

#[track_caller]
fn assert_keeps(before: &Settings, after: &Settings) {
    for (path, bytes) in &before.branches["main"] {
        assert!(after.branches["main"][path].starts_with(bytes), "{path}");
    }
    assert_eq!(
        after.environments["production"],
        before.environments["production"]
    );
    assert_eq!(after.secrets["actions/secrets/DEPLOY"], "theirs");
    assert_eq!(after.rulesets[0], before.rulesets[0]);
}

#[test]
fn one_run_ends_with_every_point_fine_and_another_changes_nothing() {
    let (project, hosting) = (Project::usual(), repository_in_use());
    let before = hosting.hosted().settings.clone();
    let on_disk = || {
        succeed(
            Command::new("find")
                .arg(project.fixture.path(""))
                .args(["-type", "f", "-printf", "%p %T@\n"]),
        )
    };
    let files = on_disk();
    project
        .set_up(&hosting, &["--yes"])
        .with(0, "None of these ways round the check is open.")
        .with(0, "the App, which is the safest");
    assert_eq!(on_disk(), files);

    let after = hosting.hosted().settings.clone();
    assert_keeps(&before, &after);
    assert_eq!(after.secrets[APP_KEY], KEY_PAIR.0);
    assert!(!hosting.github.traffic().contains("PRIVATE KEY"));
    assert_eq!(
        hosting.hosted().apps[0]["default_permissions"],
        json!({ "checks": "write", "statuses": "write" })
    );
    assert!(
        hosting
            .file("CODEOWNERS")
            .ends_with("\n/.github/ @first @second\n/CODEOWNERS @first @second\n")
    );
    assert!(
        hosting.file(LAUNCHER).contains("workflow_run")
            && hosting.file(LAUNCHER).contains("app-id: \"1\"")
    );
    assert_eq!(
        hosting.file(".github/holdout.yaml").as_bytes(),
        std::fs::read(project.fixture.candidate(".github/holdout.yaml")).unwrap()
    );

    hosting.github.state().requests.clear();
    project.set_up(&hosting, &[]).with(0, "None of these");
    assert!(
        hosting
            .github
            .state()
            .requests
            .iter()
            .all(|it| it.method == "GET")
    );
}

#[test]
fn a_failure_of_any_request_is_survived() {
    let project = Project::new("python", &[RELEASE, "--seal"]);
    let flags = ["--yes", "--plan-key=../candidate-holdout/plan.key"];
    let undisturbed = repository_in_use();
    let before = undisturbed.hosted().settings.clone();
    project
        .set_up(&undisturbed, &flags)
        .with(0, "None of these");
    let requests = undisturbed.github.state().requests.clone();
    let wanted = undisturbed.hosted().settings.clone();
    assert!(
        wanted.secrets["environments/holdout/secrets/HOLDOUT_PLAN_KEY"].contains("AGE-SECRET-KEY")
    );

    // A request that changes something fails once before GitHub has acted on it, and once after.
    let faults = requests.iter().zip(1..).flat_map(|(request, number)| {
        let late = (request.method != "GET").then_some((number, true));
        late.into_iter().chain([(number, false)])
    });
    for fault in faults {
        let hosting = repository_in_use();
        hosting.hosted().fault = Some(fault);
        let first = project.set_up(&hosting, &flags);
        hosting.hosted().fault = None;
        let place = format!("{fault:?}: {}\n{}", requests[fault.0 - 1].path, first.said);
        assert!(first.code != 2 || first.said.contains("a fault"), "{place}");
        assert_eq!(project.set_up(&hosting, &flags).code, 0, "{place}");

        let hosted = hosting.hosted();
        let app = hosted.apps.len() as u64;
        assert_keeps(&before, &hosted.settings);
        assert!(hosted.installed.contains(&app), "{place}");
        assert_eq!(
            hosted.settings.rulesets[2]["rules"][0]["parameters"]["required_status_checks"][0]["integration_id"],
            app
        );
        let counts = |it: &Settings| {
            (
                it.rulesets.len(),
                it.pulls.len(),
                it.branches.len(),
                it.branches["main"].len(),
            )
        };
        assert_eq!(counts(&hosted.settings), counts(&wanted), "{place}");
        assert_eq!(
            (&hosted.settings.secrets, &hosted.settings.environments),
            (&wanted.secrets, &wanted.environments),
            "{place}"
        );
    }
}

#[test]
fn what_could_not_work_is_refused_before_anything_changes() {
    let refuses = |project: &Project, hosting: Hosting, flags: &[&str], words: &str| {
        let before = hosting.hosted().settings.clone();
        project.set_up(&hosting, flags).with(2, words);
        assert_eq!(hosting.hosted().settings, before);
    };
    let empty = || Hosting::new(&[]);
    refuses(
        &Project::new("holdout-python", &[RELEASE]),
        empty(),
        &["--yes"],
        "only this machine has it",
    );
    refuses(
        &Project::new("private", &[RELEASE]),
        empty(),
        &["--yes"],
        "its registry does not serve it",
    );
    refuses(
        &Project::new("python", &[]),
        empty(),
        &["--yes"],
        "Pass --release",
    );
    refuses(
        &Project::new("python", &[RELEASE, "--seal"]),
        empty(),
        &["--yes"],
        "--plan-key",
    );
    refuses(
        &Project::new("python", &[RELEASE, "--plan-dir=../plans"]),
        empty(),
        &["--yes"],
        "HOLDOUT_PLAN_TOKEN",
    );

    let project = Project::usual();
    refuses(&project, empty(), &[], "pass --yes");
    refuses(&project, empty(), &["--yes", "--app-id=1"], "--app-key");
    refuses(
        &project,
        repository_in_use(),
        &["--yes", "--environment=production"],
        "--environment",
    );
    refuses(
        &project,
        Hosting::new(&[(LAUNCHER, "jobs: {}")]),
        &["--yes"],
        "does not run holdout",
    );
    let of_others = empty();
    of_others.hosted().administrators.clear();
    refuses(
        &project,
        of_others,
        &["--yes"],
        "not that of an administrator",
    );
    let draft = std::fs::read_to_string(project.fixture.candidate(LAUNCHER)).unwrap();
    let shared = Hosting::new(&[(LAUNCHER, &draft.replace("jobs:\n", "jobs:\n  lint: {}\n"))]);
    refuses(&project, shared, &["--yes"], "merge that first");
    let own_server = empty();
    own_server.hosted().is_enterprise_server = true;
    refuses(&project, own_server, &["--yes"], "Enterprise Server");
    for (old, new, words) in [
        ("jobs:\n", "jobs:\n  lint: {}\n", "other jobs"),
        (
            "    with:\n",
            "    with:\n      branch: develop\n",
            "other than the default",
        ),
        (
            "    with:\n",
            "    secrets: inherit\n    with:\n",
            "every secret",
        ),
        (
            "    with:\n",
            "    with:\n      shards: 2\n",
            "no HOLDOUT_SHARD_KEY",
        ),
    ] {
        project.fixture.replace(LAUNCHER, old, new);
        refuses(&project, empty(), &["--yes"], words);
        project.fixture.replace(LAUNCHER, new, old);
    }
    let with_secret = "    secrets: { HOLDOUT_SHARD_KEY: x }\n    with:\n";
    project
        .fixture
        .replace(LAUNCHER, "    with:\n", with_secret);
    refuses(
        &project,
        empty(),
        &[],
        "needs the secret \"HOLDOUT_SHARD_KEY\"",
    );
    project
        .fixture
        .replace(".github/holdout.yaml", "1800", "900");
    refuses(&project, empty(), &["--yes"], "SHA-256");
}

#[test]
fn no_rule_is_made_before_the_merge() {
    let (project, hosting) = (Project::usual(), Hosting::new(&[]));
    project
        .set_up(&hosting, &["--yes", "--no-wait"])
        .with(1, "run this command again");
    hosting.hosted().merges = false;
    project
        .set_up(&hosting, &["--yes"])
        .with(2, "closed without a merge");
    assert_eq!(hosting.hosted().settings.pulls.len(), 1);
    assert_eq!(hosting.hosted().settings.rulesets, Vec::<Value>::new());
    hosting.hosted().merges = true;
    project
        .set_up(&hosting, &["--yes"])
        .with(0, "None of these");
    assert_eq!(hosting.hosted().apps.len(), 1);
}

#[test]
fn a_branch_that_somebody_has_changed_is_not_proposed_again() {
    let project = Project::usual();
    for path in [LAUNCHER, ".github/workflows/other.yml"] {
        let hosting = Hosting::new(&[]);
        project.set_up(&hosting, &["--yes", "--no-wait"]);
        for (name, files) in &mut hosting.hosted().settings.branches {
            if name != "main" {
                files.entry(path.to_owned()).or_default().push(b'#');
            }
        }
        project
            .set_up(&hosting, &["--yes"])
            .with(2, "delete that branch")
            .with(2, path);
    }
}

#[test]
fn code_owners_count_only_if_github_will_use_them() {
    let project = Project::usual();
    project
        .set_up(&Hosting::new(&[]), &["--yes", "--owner=nobody"])
        .with(1, "an owner whom GitHub accepts");

    let hosting = Hosting::new(&[("docs/CODEOWNERS", "")]);
    project
        .set_up(&hosting, &["--yes"])
        .with(0, "None of these");
    assert!(
        hosting
            .file("docs/CODEOWNERS")
            .contains("\n/CODEOWNERS @first")
    );
}

#[test]
fn a_lone_maintainer_is_warned_before_the_first_step() {
    let (project, hosting) = (Project::usual(), Hosting::new(&[]));
    hosting.hosted().administrators.pop();
    project.set_up(&hosting, &[]).with(2, "can lock @first out");
    for flags in [
        &["--owner=first", "--owner=@writer"][..],
        &["--owner=@acme/team"],
        &["--no-review"],
    ] {
        assert!(
            !project
                .set_up(&hosting, flags)
                .with(2, "pass --yes")
                .said
                .contains("lock")
        );
    }
    project
        .set_up(&hosting, &["--yes", "--no-review"])
        .with(1, "OPEN     launcher");
    assert_eq!(hosting.hosted().settings.rulesets.len(), 1);
}

#[test]
fn an_existing_app_is_used_if_it_may_post_checks() {
    let project = Project::usual();
    std::fs::write(project.fixture.path("app.pem"), &KEY_PAIR.0).unwrap();
    for (checks, code, words) in [
        ("read", 2, "may not post checks"),
        ("write", 0, "only App 1 may post"),
    ] {
        let hosting = Hosting::new(&[]);
        hosting
            .hosted()
            .confirm_app(json!({ "default_permissions": { "checks": checks } }));
        project
            .set_up(&hosting, &["--yes", "--app-id=1", "--app-key=../app.pem"])
            .with(code, words);
        assert_eq!(hosting.hosted().apps.len(), 1);
    }
}

#[test]
fn a_weaker_launcher_is_named_with_its_reason() {
    let project = Project::usual();
    let hosting = Hosting::new(&[]);
    hosting.hosted().is_free_and_private = true;
    project
        .set_up(&hosting, &["--yes"])
        .with(1, "free plan")
        .with(1, "cannot be required");
    assert!(hosting.file(LAUNCHER).contains("  pull_request:") && hosting.hosted().apps.is_empty());

    hosting.hosted().is_free_and_private = false;
    project
        .set_up(&hosting, &["--yes", "--no-app"])
        .with(1, "requires the check \"holdout / oracle\"");
    project
        .set_up(&hosting, &["--yes"])
        .with(0, "replaces the launcher")
        .with(0, "None of these");
}
