//! Tests the engines that users really have. A proxy makes the real engine look older, newer,
//! weaker or broken.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::support::engine::{self, Proxy};
use crate::support::fixture::Fixture;
use crate::support::http::Response;
use crate::support::outcome::Outcome;
use crate::support::wait_until;

fn run_through(proxy: &Proxy) -> Outcome {
    Fixture::honest().run_with(&["--schema-version=2", "--engine", &proxy.url()])
}

#[test]
fn an_engine_that_cannot_enforce_a_limit_is_refused() {
    for (key, value, cause) in [
        ("MemoryLimit", json!(false), "memory limit"),
        ("SwapLimit", json!(false), "swap limit"),
        ("PidsLimit", json!(false), "process limit"),
        ("CpuCfsQuota", json!(false), "CPU limit"),
        (
            "SecurityOptions",
            json!(["name=seccomp,profile=unconfined"]),
            "seccomp",
        ),
    ] {
        let proxy = Proxy::rewriting("/info", move |info| info[key] = value.clone());
        run_through(&proxy)
            .cannot_verify("BACKEND_UNAVAILABLE")
            .says(cause)
            .says("rootless");
        assert!(proxy.requests("POST", "").is_empty());
    }
}

#[test]
fn a_rootless_engine_with_its_controllers_and_one_processor_is_fine() {
    let proxy = Proxy::rewriting("/info", |info| {
        info["SecurityOptions"] = json!(["name=seccomp,profile=builtin", "name=rootless"]);
        info["NCPU"] = json!(1);
    });
    run_through(&proxy).verified();
    assert_eq!(
        proxy
            .requests("POST", "/containers/create")
            .pop()
            .unwrap()
            .json()["HostConfig"]["NanoCpus"],
        1_000_000_000
    );
}

#[test]
fn the_api_version_is_negotiated() {
    let real = engine::get("/version")["ApiVersion"]
        .as_str()
        .unwrap()
        .to_owned();
    for (oldest, newest, asked) in [
        ("1.12", "1.40", "1.40"),
        ("1.44", "1.99", "1.53"),
        ("1.70", "1.99", "1.70"),
    ] {
        let proxy = Proxy::rewriting("/version", move |version| {
            version["MinAPIVersion"] = json!(oldest);
            version["ApiVersion"] = json!(newest);
        });
        run_through(&proxy);
        assert!(
            !proxy.requests("GET", &format!("/v{asked}/info")).is_empty(),
            "the real engine speaks {real}"
        );
    }
    let ancient = Proxy::rewriting("/version", |version| version["ApiVersion"] = json!("1.30"));
    run_through(&ancient)
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("Upgrade the engine");
}

#[test]
fn an_engine_that_fails_a_request_gives_no_verdict_and_is_cleaned() {
    for (method, path) in [
        ("PUT", "/archive"),
        ("GET", "/archive"),
        ("POST", "/attach"),
        ("POST", "/start"),
        ("POST", "/wait"),
    ] {
        let proxy = Proxy::new(move |request| {
            request
                .is(method, path)
                .then(|| Response::error(500, "broken"))
        });
        run_through(&proxy)
            .cannot_verify("INFRASTRUCTURE_FAILED")
            .counts(2, 0, 0)
            .says("engine failed");
        proxy.assert_nothing_is_left();
    }
}

#[test]
fn an_engine_that_restarts_mid_run_gives_no_verdict_and_is_cleaned_once_it_is_back() {
    let refusals = Arc::new(AtomicUsize::new(0));
    let left = Arc::clone(&refusals);
    let is_down = move || {
        left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| {
            left.checked_sub(1)
        })
        .is_ok()
    };
    let proxy = Proxy::new(move |_| is_down().then(|| Response::error(503, "restarting")));
    let fixture = crate::cleanup::hanging(1);
    let mut command = fixture.oracle();
    let child = command
        .args(["--schema-version=2", "--engine", &proxy.url()])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    wait_until("the case was asked", || proxy.has_sent("[\"hang\"]"));
    refusals.store(8, Ordering::SeqCst);
    proxy.cut();
    Outcome::from_output(&child.unwrap().wait_with_output().unwrap())
        .cannot_verify("INFRASTRUCTURE_FAILED")
        .says("went away");
    proxy.assert_nothing_is_left();
}

#[test]
fn volumes_that_ignore_case_are_refused() {
    // For a path that exists, the engine answers with the file's details in base64.
    let details = "eyJuYW1lIjoiYSIsInNpemUiOjEsIm1vZGUiOjQyMCwibXRpbWUiOiIyMDAwLTAxLTAxVDAwOjAwOjAwWiIsImxpbmtUYXJnZXQiOiIifQ==";
    let found = Response {
        status: 200,
        headers: Vec::new(),
        body: Vec::new(),
    }
    .with("X-Docker-Container-Path-Stat", details);
    let proxy = Proxy::new(move |request| request.is("HEAD", "SUM.CJS").then(|| found.clone()));
    run_through(&proxy)
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("ignore the case");
}
