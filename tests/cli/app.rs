//! Tests posting as a GitHub App. The stand-in for GitHub checks the signature of each sign-in.

use serde_json::{Value, json};

use crate::support::app_key::{app_behind, key_pair};
use crate::support::engine::Proxy;
use crate::support::fixture::{Fixture, sum_case};
use crate::support::github::{GitHub, TOKEN, Trouble};
use crate::support::http::Response;
use crate::support::runner::Job;

pub(crate) const APP_TOKEN: &str = "ghs_installationTokenForTests";

/// Starts a GitHub on which app 7 is installed. Apart from signing in and out, requests with the
/// method `broken` get a 404.
fn github_with_app(public_key: &[u8], broken: &'static str) -> GitHub {
    let public_key = public_key.to_vec();
    GitHub::new(move |request| {
        let for_app = |reply: Value| match app_behind(request, &public_key) {
            Some(7) => Response::json(200, &reply),
            _ => Response::error(401, "A JSON web token could not be decoded"),
        };
        let path = request.path.trim_start_matches("/api/v3");
        let response = match (request.method.as_str(), path) {
            ("GET", "/repos/acme/widget/installation") => for_app(json!({ "id": 42 })),
            ("POST", "/app/installations/42/access_tokens") => {
                for_app(json!({ "token": APP_TOKEN }))
            }
            ("DELETE", "/installation/token") => Response {
                status: 204,
                headers: Vec::new(),
                body: Vec::new(),
            },
            (method, _) if method == broken => {
                Response::error(404, &format!("not for {APP_TOKEN}"))
            }
            _ => return None,
        };
        Some(Trouble::Reply(response))
    })
}

#[test]
fn the_check_is_the_apps_and_its_token_is_narrow_and_then_revoked() {
    let fixture = Fixture::honest();
    let (pkcs1, pkcs8, public) = key_pair();
    for key in [pkcs1.replace('\n', "\r\n"), pkcs8.replace('\n', "\\n")] {
        let github = github_with_app(&public, "");
        let proxy = Proxy::plain();
        let job = Job::new(&fixture, &github)
            .input("app-id", "7")
            .input("app-private-key", &key)
            .input("engine", &proxy.url());
        job.run()
            .outcome
            .verified()
            .never_says("eyJ")
            .never_says(&key[50..80]);
        assert_eq!(
            github.concluded("success")["author"],
            format!("Bearer {APP_TOKEN}")
        );
        let requests = github.state().requests.clone();
        assert_eq!(
            requests[1].json(),
            json!({ "repositories": ["widget"], "permissions": { "checks": "write" } })
        );
        assert!(
            requests.last().unwrap().is("DELETE", "/installation/token")
                && !github.traffic().contains(TOKEN)
        );
        assert!(!proxy.has_sent("ghs_") && !proxy.has_sent("PRIVATE KEY"));
    }
    let github = github_with_app(&public, "");
    Job::new(fixture.json_rpc(&[sum_case(1, 1, 3)]), &github)
        .input("app-id", "7")
        .input("app-private-key", &pkcs1)
        .run()
        .outcome
        .red();
    github.concluded("failure");
}

#[test]
fn the_job_fails_if_the_apps_check_cannot_be_posted() {
    let fixture = Fixture::honest();
    let (key, _, public) = key_pair();
    let (other_key, ..) = key_pair();
    for (id, key, broken, cause) in [
        ("7", &*key, "POST", "No check run was posted"),
        ("7", &key, "PATCH", "could not be completed"),
        ("7", &other_key, "", "belong together"),
        ("8", &key, "", "belong together"),
        ("7", "", "", "app-private-key is empty"),
        ("7", &key[..200], "", "not an RSA private key"),
        ("", &key, "", "app-id is empty"),
    ] {
        let github = github_with_app(&public, broken);
        let step = Job::new(&fixture, &github)
            .input("app-id", id)
            .input("app-private-key", key)
            .run();
        step.outcome.cannot_verify("EXECUTION_FAILED").says(cause);
        assert!(step.summary.contains(cause) && !github.traffic().contains(TOKEN));
        assert!(
            github
                .state()
                .check_runs
                .iter()
                .all(|run| run["conclusion"].is_null())
        );
    }
}
