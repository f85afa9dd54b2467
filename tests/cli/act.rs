//! Runs the real workflows under act. These tests need the action's image, so `scripts/action-image`
//! runs them.

use serde_json::{Value, json};

use crate::app::APP_TOKEN;
use crate::comments::{COMMENTS, Replies, comment};
use crate::setup::{engine_with_registry, run_with_browser};
use crate::support::act::{Act, HOLDOUT, HOLDOUT_COMMIT};
use crate::support::fixture::Fixture;
use crate::support::github::{GitHub, REPOSITORY};
use crate::support::hosting::Hosting;
use crate::support::{holdout, image, project, succeed};

const LAUNCHER: &str = ".github/workflows/holdout.yml";

/// Makes a repository with a sealed plan whose two cases print a price, and with an example launcher.
fn repository(launcher: &str) -> Fixture {
    let fixture = Fixture::new(&[("price", "1")]);
    let group = "name: a, command: [cat, /workspace/price], reference: {rev: base}, public: true, \
                 cases: [{args: []}, {args: [/dev/null]}]";
    // An image is found by its digest. With this name, the stand-in for a registry has it too.
    let image = image("sh").replace("holdout-sh", "python");
    let plan = format!(
        "protocol: holdout-v1\nimage: {image}\nruntime: command\napprovals: true\ngroups: [{{{group}}}]"
    );
    let (_, pin) = fixture.plan("plan.yaml", plan).pinned();
    for (example, path) in [
        (launcher, LAUNCHER),
        ("comments", ".github/workflows/holdout-comments.yml"),
    ] {
        let text =
            std::fs::read_to_string(project(&format!("examples/workflows/{example}.yml"))).unwrap();
        let text = text
            .replace(&"0".repeat(64), &pin)
            .replace(&"0".repeat(40), HOLDOUT_COMMIT);
        fixture.write(path, text.replace("OWNER/holdout", HOLDOUT));
    }
    let seal = [
        "plan",
        "seal",
        "trusted/plan.yaml",
        "--new-key=plan.key",
        "--out=candidate/.github/plan.yaml.age",
    ];
    succeed(holdout().args(seal).current_dir(fixture.path("")));
    fixture
}

/// Merges what is in the work tree, and opens the pull request 5, which sets the price.
fn open_pull_request(fixture: &Fixture, price: &str) -> (Replies, GitHub, Value) {
    let base = fixture.commit(&[]);
    fixture.git(&["switch", "--create", "topic"]);
    let head = fixture.commit(&[("price", price), ("README", "a change")]);
    let repo = json!({ "full_name": REPOSITORY, "owner": { "login": "acme" } });
    let pull = json!({
        "number": 5,
        "user": { "login": "author" },
        "head": { "sha": head, "ref": "topic", "repo": repo },
        "base": { "sha": base, "ref": "main", "repo": repo },
    });
    let (replies, github) = Replies::serve();
    replies.set("pulls/5", pull.clone());
    replies.set("pulls", json!([pull]));
    replies.set("activity", json!([]));
    replies.set(
        "/graphql",
        json!({ "data": { "node": { "lastEditedAt": null } } }),
    );
    (replies, github, json!({ "pull_request": pull }))
}

fn with_plan_key<'a>(fixture: &'a Fixture, github: &'a GitHub) -> Act<'a> {
    let mut act = Act::new(fixture, github);
    act.secrets["HOLDOUT_PLAN_KEY"] = std::fs::read_to_string(fixture.path("plan.key"))
        .unwrap()
        .into();
    act
}

/// Checks how a workflow ended, and gives its check run.
#[track_caller]
fn assert_ends(
    github: &GitHub,
    (has_passed, log): (bool, String),
    conclusion: &str,
    verdict: &str,
) -> Value {
    assert!(
        log.contains(&format!("{verdict}: 2 planned, 2 completed")),
        "{log}"
    );
    assert_eq!(has_passed, conclusion == "success", "{log}");
    let check_run = github.concluded(conclusion);
    github.state().check_runs.clear();
    check_run
}

#[test]
#[ignore = "it needs the action's image"]
fn a_red_turns_green_after_an_approval_by_comment() {
    let fixture = repository("review-only");
    let (replies, github, event) = open_pull_request(&fixture, "2");
    let act = with_plan_key(&fixture, &github);
    let check = || act.run("holdout.yml", "pull_request", event.clone());
    let red = assert_ends(&github, check(), "failure", "ORACLE_RED");

    let mut summary = red["output"]["summary"].as_str().unwrap().lines();
    let approval = comment(
        "maintainer",
        summary
            .find(|it| it.starts_with("/holdout approve "))
            .unwrap(),
    );
    replies.set(COMMENTS, json!([approval]));
    replies.set(
        &format!("commits/{}/check-runs", fixture.head()),
        json!({ "check_runs": [red] }),
    );
    replies.set("actions/runs/1", json!({ "status": "completed" }));
    replies.set("actions/runs/1/rerun", Value::Null);
    let commented = json!({ "action": "created", "issue": { "number": 5, "pull_request": {} }, "comment": approval });
    let (has_passed, log) = act.run("holdout-comments.yml", "issue_comment", commented);
    assert!(has_passed && github.count("POST", "/rerun") == 1, "{log}");

    assert_ends(&github, check(), "success", "VERIFIED");
}

#[test]
#[ignore = "it needs the action's image"]
fn the_action_alone_is_green_with_a_plan_from_another_repository() {
    let fixture = repository("action-only");
    let (replies, github, event) = open_pull_request(&fixture, "1");
    let plan = std::fs::read_to_string(fixture.path("trusted/plan.yaml")).unwrap();
    replies.set("/repos/OWNER/plans/contents/widget.yaml", plan.into());
    let mut act = Act::new(&fixture, &github);
    act.secrets["HOLDOUT_PLAN_TOKEN"] = "ghs_planToken".into();
    assert_ends(
        &github,
        act.run("holdout.yml", "pull_request", event),
        "success",
        "VERIFIED",
    );
}

#[test]
#[ignore = "it needs the action's image"]
fn the_launcher_that_setup_writes_posts_as_the_app() {
    let fixture = repository("review-only");
    let (hosting, engine) = (Hosting::new(&[]), engine_with_registry());
    let mut setup = holdout();
    setup.args([
        "setup",
        "--yes",
        "--cwd=candidate",
        "--plan-key=plan.key",
        "--engine",
        &engine.url(),
    ]);
    run_with_browser(setup.current_dir(fixture.path("")), &hosting).with(0, "None of these ways");
    let settings = hosting.hosted().settings.clone();
    for (path, bytes) in &settings.branches["main"] {
        fixture.write(path, bytes);
    }

    let (replies, github, event) = open_pull_request(&fixture, "1");
    replies.set("installation", json!({ "id": 42, "app_id": 1 }));
    replies.set(
        "/app/installations/42/access_tokens",
        json!({ "token": APP_TOKEN }),
    );
    replies.set("/installation/token", Value::Null);
    let mut act = Act::new(&fixture, &github);
    let (has_passed, log) = act.run("holdout-request.yml", "pull_request", event);
    assert!(has_passed, "{log}");
    for (path, value) in settings.secrets {
        act.secrets[path.rsplit('/').next().unwrap()] = value.into();
    }
    let request = json!({
        "event": "pull_request",
        "head_sha": fixture.head(),
        "head_branch": "topic",
        "head_repository": { "owner": { "login": "acme" } },
    });
    let ending = act.run(
        "holdout.yml",
        "workflow_run",
        json!({ "workflow_run": request }),
    );
    let check_run = assert_ends(&github, ending, "success", "VERIFIED");
    assert_eq!(
        [&check_run["author"], &check_run["head_sha"]],
        [&format!("Bearer {APP_TOKEN}"), &fixture.head()]
    );
}

#[test]
#[ignore = "it needs the action's image"]
fn two_shards_are_merged_into_one_verdict() {
    let fixture = repository("review-only");
    let sharing =
        "      shards: 2\n    secrets:\n      HOLDOUT_SHARD_KEY: ${{ secrets.HOLDOUT_SHARD_KEY }}";
    fixture.replace(LAUNCHER, "    secrets:", sharing);
    let (_replies, github, event) = open_pull_request(&fixture, "1");
    let mut act = with_plan_key(&fixture, &github);
    act.secrets["HOLDOUT_SHARD_KEY"] = "k".repeat(32).into();
    let ending = act.run("holdout.yml", "pull_request", event);
    assert_eq!(
        ending.1.matches("The shard's record is written").count(),
        2,
        "{}",
        ending.1
    );
    assert_ends(&github, ending, "success", "VERIFIED");
}
