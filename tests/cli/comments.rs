//! Tests approvals by comment, the step that starts the check again, and that a red stays red.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::app::APP_TOKEN;
use crate::support::app_key::key_pair;
use crate::support::fixture::Fixture;
use crate::support::github::{GitHub, Trouble};
use crate::support::http::{Request, Response};
use crate::support::outcome::Outcome;
use crate::support::runner::{Job, Step};

pub(crate) const COMMENTS: &str = "issues/5/comments";
const OPENED: &str = "2026-01-02T00:00:00Z";

/// GitHub's replies about the pull request 5, by path. A number stands for an error with that
/// status. What is not in here goes to the usual stand-in.
#[derive(Clone)]
pub(crate) struct Replies(Arc<Mutex<BTreeMap<String, Value>>>);

impl Replies {
    pub(crate) fn serve() -> (Self, GitHub) {
        let replies = Self(Arc::default());
        let head = json!({ "ref": "topic", "sha": "c".repeat(40), "repo": { "full_name": "fork/widget" } });
        let pull = json!({ "user": person("author"), "base": { "ref": "main" }, "head": head, "created_at": OPENED });
        replies.set("pulls/5", pull);
        replies.set("pulls/5/commits", json!([{ "author": person("writer") }]));
        replies.set("issues/5/timeline", json!([]));
        replies.set(COMMENTS, json!([]));
        replies.set(
            "/repos/fork/widget/activity",
            json!([push("author", ""), push("Pusher", "")]),
        );
        for login in ["author", "writer", "pusher", "maintainer", "robot"] {
            replies.set(
                &format!("collaborators/{login}/permission"),
                json!({ "permission": "write" }),
            );
        }
        replies.set(
            "collaborators/reader/permission",
            json!({ "permission": "read" }),
        );
        replies.set("collaborators/gone/permission", json!(404));
        let served = replies.clone();
        (
            replies,
            GitHub::new(move |request| served.reply_to(request).map(Trouble::Reply)),
        )
    }

    pub(crate) fn set(&self, path: &str, reply: Value) {
        self.0.lock().unwrap().insert(path.to_owned(), reply);
    }

    /// Serves a list one item to a page. The pushes have a cursor in place of page numbers.
    fn reply_to(&self, request: &Request) -> Option<Response> {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let path = path
            .trim_start_matches("/api/v3")
            .trim_start_matches("/repos/acme/widget/");
        let key = if path.ends_with("activity") {
            "after"
        } else {
            "page"
        };
        let page = query
            .rsplit_once(&format!("&{key}="))
            .map_or(1, |(_, page)| page.parse().unwrap());
        Some(match self.0.lock().unwrap().get(path)? {
            Value::Number(status) => Response::error(status.as_u64().unwrap() as u16, "no"),
            Value::Null => Response {
                status: 201,
                headers: Vec::new(),
                body: Vec::new(),
            },
            Value::String(file) => Response {
                status: 200,
                headers: Vec::new(),
                body: file.clone().into(),
            },
            Value::Array(items) => {
                let relation = if page < items.len() { "next" } else { "first" };
                let link = format!(
                    "<https://github.invalid?{key}={}>; rel=\"{relation}\"",
                    page + 1
                );
                Response::json(200, &json!(items.get(page - 1..page).unwrap_or_default()))
                    .with("link", link)
            }
            reply => Response::json(200, reply),
        })
    }
}

fn person(login: &str) -> Value {
    json!({ "login": login, "type": "User" })
}

fn push(login: &str, before: &str) -> Value {
    json!({ "actor": person(login), "before": before, "after": "0".repeat(40), "timestamp": OPENED })
}

pub(crate) fn comment(login: &str, body: &str) -> Value {
    json!({ "id": 1, "user": person(login), "body": body, "created_at": OPENED, "updated_at": OPENED })
}

fn with(mut value: Value, key: &str, field: Value) -> Value {
    value[key] = field;
    value
}

/// Makes a pull request that changes the answer of a case, with a checkout of its base beside it.
fn intended_change(approvals: &str) -> Fixture {
    let fixture = Fixture::new(&[("price", "1")]);
    let group = "name: a, command: [cat, /workspace/price], reference: {rev: base}, public: true, cases: [{args: []}]";
    fixture.v1(
        "command",
        &format!("approvals: {approvals}\ngroups: [{{{group}}}]"),
    );
    fixture.git(&["clone", ".", "../base"]);
    fixture.git(&["switch", "--create", "topic"]);
    fixture.commit(&[("price", "2")]);
    fixture
}

fn job<'a>(fixture: &'a Fixture, github: &'a GitHub) -> Job<'a> {
    let mut job = Job::new(fixture, github).input("base", "base");
    job.event["pull_request"]["number"] = 5.into();
    job
}

/// Gives the line that the summary says to paste.
fn line_to_paste(step: &Step) -> String {
    let line = step
        .summary
        .lines()
        .find(|line| line.starts_with("/holdout approve "));
    line.unwrap_or_else(|| panic!("no line in:\n{}", step.summary))
        .to_owned()
}

#[test]
fn only_an_unedited_comment_of_an_uninvolved_maintainer_counts() {
    let fixture = intended_change("true");
    let (replies, github) = Replies::serve();
    let run = |comments: &[Value]| {
        replies.set(COMMENTS, json!(comments));
        job(&fixture, &github).run()
    };
    let red = run(&[]);
    red.outcome.red();
    assert!(
        red.summary
            .contains("**A maintainer's approval would clear this.**")
    );
    let line = line_to_paste(&red);
    let good = comment("maintainer", &format!("The new price is right.\r\n{line}"));

    run(&["author", "writer", "pusher", "reader", "gone"].map(|login| comment(login, &line)))
        .outcome
        .red()
        .says("by author does not count, because its writer opened")
        .says("by writer does not count, because its writer wrote a commit")
        .says("by pusher does not count, because its writer pushed")
        .says("by reader does not count, because its writer has no write access")
        .says("by gone does not count, because its writer has no write access");
    let spoilt = run(&[
        with(
            good.clone(),
            "user",
            json!({ "login": "robot", "type": "Bot" }),
        ),
        with(good.clone(), "performed_via_github_app", json!({ "id": 1 })),
        with(good.clone(), "updated_at", "2026-01-03T00:00:00Z".into()),
        comment("maintainer", &format!("> {line}")),
        comment(
            "maintainer",
            &format!("/holdout approve {}", "a".repeat(64)),
        ),
    ]);
    spoilt.outcome.red();
    for reason in [
        "no person",
        "an app wrote it",
        "was edited",
        "outside any quotation",
        "for another change or plan",
    ] {
        assert!(spoilt.summary.contains(reason), "{}", spoilt.summary);
    }

    let comments = [comment("reader", "Nice"), comment("author", &line), good];
    let green = run(&comments);
    green.outcome.verified().has("/approved/0/by", "maintainer");
    assert!(green.summary.contains("maintainer approved 1 file"));

    // An edit within the first second shows only in the GraphQL API.
    let with_graphql = |reply: Value| {
        replies.set("/api/graphql", reply);
        job(&fixture, &github)
            .var(
                "GITHUB_GRAPHQL_URL",
                &format!("{}/api/graphql", github.origin()),
            )
            .run()
            .outcome
    };
    with_graphql(json!({ "data": { "node": { "lastEditedAt": null } } })).verified();
    with_graphql(json!({ "data": { "node": { "lastEditedAt": OPENED } } }))
        .red()
        .says("was edited");
    with_graphql(json!({ "errors": [] }))
        .red()
        .says("could not be checked");
    for path in [
        "collaborators/maintainer/permission",
        "/repos/fork/widget/activity",
        COMMENTS,
    ] {
        let (replies, github) = Replies::serve();
        replies.set(COMMENTS, json!(comments));
        replies.set(path, json!(403));
        job(&fixture, &github)
            .run()
            .outcome
            .red()
            .says("No approval counts");
    }

    // A rebase keeps the approval, and a push to the approved file does not.
    fixture.git(&["switch", "main"]);
    fixture.commit(&[("other", "")]);
    fixture.git(&["-C", "../base", "pull"]);
    fixture.git(&["rebase", "main", "topic"]);
    run(&comments).outcome.verified();
    fixture.commit(&[("price", "3")]);
    run(&comments).outcome.red().says("has changed since");
}

#[test]
fn whoever_asked_an_agent_cannot_approve_unless_the_plan_allows_own_approvals() {
    for approvals in ["true", "{own: true}"] {
        let fixture = intended_change(approvals);
        let (replies, github) = Replies::serve();
        let line = line_to_paste(&job(&fixture, &github).run());
        let agent = json!({ "login": "Copilot", "type": "Bot" });
        replies.set(
            "pulls/5",
            json!({ "user": agent, "base": { "ref": "main" } }),
        );
        replies.set(
            "issues/5/timeline",
            json!([{ "event": "assigned", "assignee": person("maintainer") }]),
        );
        replies.set(COMMENTS, json!([comment("maintainer", &line)]));
        let outcome = job(&fixture, &github).run().outcome;
        match approvals {
            "true" => outcome.red().says("asked an agent"),
            _ => outcome.verified().says("An agent that has their token"),
        };
    }
}

#[test]
fn an_approval_counts_under_every_launcher_and_behind_other_entries_of_a_queue() {
    let fixture = intended_change("true");
    let (replies, github) = Replies::serve();
    let line = line_to_paste(&job(&fixture, &github).run());
    replies.set(COMMENTS, json!([comment("maintainer", &line)]));
    job(&fixture, &github)
        .var("GITHUB_EVENT_NAME", "pull_request_target")
        .run()
        .outcome
        .verified();

    let ahead = fixture.head();
    let pull = json!({ "number": 5, "head": { "sha": ahead }, "base": { "ref": "main" } });
    replies.set("pulls", json!([pull]));
    let request = json!({ "event": "pull_request", "head_sha": ahead, "head_branch": "topic" });
    let run = |event: &str, payload: &Value| {
        job(&fixture, &github)
            .on(event, json!({ event: payload }))
            .run()
            .outcome
    };
    run("workflow_run", &request).verified();

    let head = fixture.commit(&[("other", "of the pull request 6")]);
    replies.set("pulls/6", json!({ "base": { "ref": "main" } }));
    replies.set("issues/6/comments", json!([]));
    replies.set("issues/6/timeline", json!([]));
    replies.set("pulls/6/commits", json!([]));
    replies.set("pulls/5/files", json!([{ "filename": "price" }]));
    replies.set("pulls/6/files", json!([{ "filename": "other" }]));
    let entry =
        json!({ "ref": "refs/heads/gh-readonly-queue/main/pr-5-abc", "object": { "sha": ahead } });
    replies.set(
        "git/matching-refs/heads/gh-readonly-queue/main/",
        json!([entry]),
    );
    let comparison = format!("compare/{ahead}...{head}");
    replies.set(&comparison, json!({ "status": "ahead" }));
    let branch = "gh-readonly-queue/main/pr-6-def";
    let group = json!({ "head_sha": head, "head_ref": format!("refs/heads/{branch}"), "base_ref": "refs/heads/main" });
    run("merge_group", &group).verified();
    run(
        "workflow_run",
        &json!({ "event": "merge_group", "head_sha": head, "head_branch": branch }),
    )
    .verified();
    // Nobody approves a file that their own entry changes.
    replies.set(
        "pulls/6/commits",
        json!([{ "author": person("maintainer") }]),
    );
    replies.set("pulls/6/files", json!([{ "filename": "price" }]));
    run("merge_group", &group).red();
    replies.set("pulls/6/files", json!([{ "filename": "other" }]));
    // The approval is for its own pull request alone.
    replies.set(&comparison, json!({ "status": "behind" }));
    replies.set("issues/6/comments", json!([comment("author", &line)]));
    run("merge_group", &group).red().says("for another change");
}

#[test]
fn a_comment_that_has_the_command_or_had_it_starts_the_check_again() {
    let fixture = Fixture::honest();
    let (replies, github) = Replies::serve();
    let check = |name: &str, run: u8| json!({ "name": name, "details_url": format!("https://github.example/acme/widget/actions/runs/{run}/job/9") });
    let checks = format!("commits/{}/check-runs", "c".repeat(40));
    replies.set(&checks, json!({ "check_runs": [check("holdout / oracle", 1), check("holdout", 2), check("deploy", 3)] }));
    for run in [1, 2] {
        replies.set(
            &format!("actions/runs/{run}"),
            json!({ "status": "completed" }),
        );
        replies.set(&format!("actions/runs/{run}/rerun"), Value::Null);
    }
    let on_comment = |body: &str, earlier: &str| {
        let event = json!({
            "issue": { "number": 5, "state": "open", "pull_request": {} },
            "comment": { "body": body },
            "changes": { "body": { "from": earlier } },
        });
        let job = Job::new(&fixture, &github)
            .input("mode", "rerun")
            .on("issue_comment", event);
        let output = job.command().output().unwrap();
        (
            output.status.code().unwrap(),
            github.count("POST", "/rerun"),
        )
    };
    assert_eq!(on_comment("Thanks", ""), (0, 0));
    assert_eq!(on_comment("/holdout approve a", ""), (0, 2));
    assert_eq!(on_comment("Withdrawn", "/holdout approve a"), (0, 4));
    replies.set("actions/runs/1/rerun", json!(403));
    assert_eq!(on_comment("/holdout approve a", ""), (2, 6));
    replies.set(&checks, json!({ "check_runs": [] }));
    assert_eq!(on_comment("/holdout approve a", ""), (2, 6));
    assert!(github.state().violations.is_empty());
}

#[test]
fn the_inputs_of_a_red_tree_are_asked_again_after_a_force_push() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n")]);
    let group = "name: a, module: m, export: f, reference: {rev: base}, public: true, \
                 generate: {count: 1, args: [{enum: [1, 2]}]}";
    fixture.v1("python", &format!("groups: [{{{group}}}]"));
    fixture.git(&["clone", ".", "../base"]);
    let (replies, github) = Replies::serve();
    replies.set("installation", json!({ "id": 42, "app_id": 7 }));
    replies.set(
        "/app/installations/42/access_tokens",
        json!({ "token": APP_TOKEN }),
    );
    replies.set("/installation/token", json!({}));
    let (key, ..) = key_pair();
    let run = || {
        job(&fixture, &github)
            .input("app-id", "7")
            .input("app-private-key", &key)
            .run()
            .outcome
    };

    // The code is wrong for one of the two inputs. Its author pushes until a tree misses that one.
    let mut trees = BTreeMap::new();
    for attempt in 0.. {
        fixture.git(&["switch", "--detach", "main"]);
        let commit = fixture.commit(&[("m.py", &format!("def f(n): return 1 # {attempt}"))]);
        let report = run().report;
        trees.insert(report["verdict"] == "VERIFIED", (commit, report));
        if trees.len() == 2 {
            break;
        }
    }
    let (red_commit, red_report) = &trees[&false];
    fixture.git(&["switch", "--detach", &trees[&true].0]);
    let also = format!(
        "--also-tree={}",
        red_report["binding"]["tree"].as_str().unwrap()
    );
    fixture
        .run_with(&["--base=main", &also, "--evidence=record"])
        .red()
        .counts(2, 2, 1);
    Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate"))
        .red()
        .counts(2, 2, 1);

    replies.set(
        "/repos/fork/widget/activity",
        json!([push("author", ""), push("author", red_commit)]),
    );
    let post_as = |app: u8| {
        for check in &mut github.state().check_runs {
            check["app"] = json!({ "id": app });
        }
    };
    post_as(8);
    run().verified().counts(1, 1, 1);
    post_as(7);
    run()
        .red()
        .counts(2, 2, 1)
        .says("include those of 1 earlier tree");
    replies.set("/repos/fork/widget/activity", json!(422));
    run().cannot_verify("INFRASTRUCTURE_FAILED");
}

#[test]
fn the_summary_is_kept_in_one_comment_which_approves_nothing() {
    let fixture = intended_change("true");
    let (replies, github) = Replies::serve();
    let pull_at = |commit: &str| json!({ "user": person("author"), "base": { "ref": "main" }, "head": { "sha": commit } });
    replies.set("pulls/5", pull_at(&fixture.head()));
    replies.set("/user", json!(403));
    replies.set("issues/comments/9", json!({}));
    let run = || job(&fixture, &github).input("comment", "true").run();
    let writes = || {
        (
            github.count("POST", COMMENTS),
            github.count("PATCH", "issues/comments/"),
        )
    };

    job(&fixture, &github).run().outcome.red();
    assert_eq!(writes(), (0, 0));
    run().outcome.red();
    assert_eq!(writes(), (1, 0));
    let posted = github
        .state()
        .requests
        .iter()
        .find(|it| it.is("POST", COMMENTS))
        .unwrap()
        .json();
    let body = posted["body"].as_str().unwrap();
    assert!(
        body.contains("1 of 1 case failed") && body.contains("/holdout approve "),
        "{body}"
    );

    let own = with(comment("github-actions[bot]", body), "id", 9.into());
    replies.set(COMMENTS, json!([comment("maintainer", body), own]));
    run().outcome.red().never_says("does not count");
    assert_eq!(
        (writes(), github.count("PATCH", "issues/comments/9")),
        ((1, 1), 1)
    );

    replies.set("issues/comments/9", json!(403));
    run().outcome.red().says("pull-requests: write");
    replies.set("pulls/5", pull_at(&"d".repeat(40)));
    run().outcome.red();
    assert_eq!(writes(), (1, 2));
}
