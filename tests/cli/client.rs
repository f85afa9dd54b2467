//! Tests the client against a GitHub that misbehaves. Only VERIFIED ever ends as a pass, and no
//! check run is made twice.

use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::support::fixture::Fixture;
use crate::support::github::{GitHub, TOKEN, Trouble};
use crate::support::http::Response;
use crate::support::runner::Job;

/// Makes a fixture with one public failure. Its traceback names a line, so it gets an annotation.
fn failing() -> Fixture {
    let fixture = Fixture::new(&[("m.py", "def f(): raise KeyError")]);
    fixture.v1(
        "python",
        "groups: [{name: a, module: m, export: f, cases: [{expected: 1, public: true}]}]",
    );
    fixture
}

fn error_reply(status: u16) -> Trouble {
    Trouble::Reply(Response::error(
        status,
        &format!("no, {TOKEN}\n::error::no"),
    ))
}

fn act_then_fail(status: u16) -> Trouble {
    Trouble::ActThenReply(Response::error(status, "Bad Gateway"))
}

#[test]
fn a_passing_trouble_ends_in_one_check_run_with_no_doubled_annotation() {
    let fixture = failing();
    for (method, troubles, requests, annotations) in [
        ("POST", vec![act_then_fail(502)], 1, 1),
        ("POST", vec![error_reply(500), act_then_fail(504)], 2, 1),
        ("POST", vec![Trouble::Hang], 2, 1),
        ("PATCH", vec![act_then_fail(502)], 2, 1),
        ("PATCH", vec![error_reply(422)], 2, 0),
    ] {
        let github = GitHub::troubled(method, "/check-runs", troubles);
        Job::new(&fixture, &github)
            .run()
            .outcome
            .red()
            .never_says("::warning");
        assert_eq!(
            github.concluded("failure")["annotations"]
                .as_array()
                .unwrap()
                .len(),
            annotations
        );
        assert_eq!(github.count(method, "/check-runs"), requests);
    }
}

#[test]
fn a_lasting_trouble_costs_the_check_run_after_bounded_tries_and_leaves_the_verdict() {
    let red = failing();
    let green = Fixture::honest();
    for (method, status, requests) in [
        ("POST", 404, 1),
        ("POST", 422, 1),
        ("POST", 503, 4),
        ("PATCH", 404, 1),
        ("PATCH", 503, 4),
    ] {
        let github = GitHub::new(move |request| {
            request
                .is(method, "/check-runs")
                .then(|| error_reply(status))
        });
        Job::new(&red, &github)
            .run()
            .outcome
            .red()
            .says("::warning title=holdout::")
            .says(&format!("GitHub answered {status}"));
        assert_eq!(github.count(method, "/check-runs"), requests);
        assert!(
            github
                .state()
                .check_runs
                .iter()
                .all(|run| run["conclusion"].is_null())
        );
    }
    let github = GitHub::new(|_| Some(error_reply(404)));
    Job::new(&green, &github)
        .run()
        .outcome
        .verified()
        .says("checks: write");
}

#[test]
fn both_kinds_of_rate_limit_are_waited_out_unless_the_wait_is_too_long() {
    type Limit = fn() -> Response;
    let secondary: Limit = || Response::error(429, "slow down").with("retry-after", 2);
    let primary: Limit = || {
        let reset = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap()
            .as_secs()
            + 2;
        Response::error(403, "API rate limit exceeded")
            .with("x-ratelimit-remaining", 0)
            .with("x-ratelimit-reset", reset)
    };
    let fixture = failing();
    for limit in [secondary, primary] {
        // Like GitHub, the stand-in goes on refusing until the time that it named.
        let (refusals, refused) = mpsc::channel();
        let mut first = None;
        let github = GitHub::new(move |_| {
            let is_early =
                first.get_or_insert_with(Instant::now).elapsed() < Duration::from_millis(1900);
            if !is_early {
                return None;
            }
            refusals.send(()).unwrap();
            Some(Trouble::Reply(limit()))
        });
        Job::new(&fixture, &github).run().outcome.red();
        github.concluded("failure");
        assert_eq!(refused.try_iter().count(), 1);
    }
    let github = GitHub::new(|_| {
        Some(Trouble::Reply(
            Response::error(429, "slow down").with("retry-after", 3600),
        ))
    });
    Job::new(&fixture, &github)
        .run()
        .outcome
        .red()
        .says("GitHub answered 429");
    assert_eq!(github.count("POST", ""), 1);
}

#[test]
fn the_runners_proxy_is_used() {
    let fixture = failing();
    let github = GitHub::plain();
    // Nothing listens at the API's address, so a request arrives only by way of the proxy.
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let job = Job::new(&fixture, &github).var("GITHUB_API_URL", &format!("http://{closed}/api/v3"));
    job.var("http_proxy", &github.origin()).run().outcome.red();
    github.concluded("failure");
}

#[test]
fn a_commit_status_follows_the_verdict() {
    let red = failing();
    let green = Fixture::honest();
    for (fixture, pin, state) in [
        (&green, green.pinned().1, "success"),
        (&red, red.pinned().1, "failure"),
        (&green, red.pinned().1, "error"),
    ] {
        let github = GitHub::troubled("POST", "/statuses/", vec![error_reply(502)]);
        Job::new(fixture, &github)
            .input("commit-status", "true")
            .input("check-name", "")
            .input("sha256", &pin)
            .run();
        let requests = github.state().requests.clone();
        assert_eq!(
            requests
                .iter()
                .map(|request| request.json()["state"].clone())
                .collect::<Vec<_>>(),
            ["pending", "pending", state]
        );
        assert!(
            requests
                .iter()
                .all(|request| request.path.ends_with(&fixture.head())
                    && request.json()["context"] == "holdout")
        );
    }
}
