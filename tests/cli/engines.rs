//! Tests the engines that users really have. A proxy makes the real engine look older, newer,
//! weaker or broken.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_URL_SAFE, Engine as _};
use serde_json::{Value, json};

use crate::support::engine::{self, Proxy};
use crate::support::fixture::Fixture;
use crate::support::http::Response;
use crate::support::outcome::Outcome;
use crate::support::{shell, succeed, wait_until};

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
fn another_seccomp_profile_is_overridden_where_the_engine_can_do_that() {
    let engine_with = |version: &'static str, option: &'static str| {
        Proxy::rewriting("/info", move |info| {
            info["ServerVersion"] = json!(version);
            info["SecurityOptions"] = json!([option]);
        })
    };
    let unconfined = "name=seccomp,profile=unconfined";
    for proxy in [
        engine_with("20.10.24", unconfined),
        engine_with("28.0.4", "name=apparmor"),
    ] {
        run_through(&proxy)
            .cannot_verify("BACKEND_UNAVAILABLE")
            .says("Docker 23");
        assert!(proxy.requests("POST", "").is_empty());
    }
    for (option, is_overridden) in [(unconfined, true), ("name=seccomp,profile=builtin", false)] {
        let proxy = engine_with("28.0.4", option);
        run_through(&proxy);
        assert!(proxy.has_sent("no-new-privileges"));
        assert_eq!(proxy.has_sent("seccomp=builtin"), is_overridden);
    }
}

#[test]
fn podman_is_named_and_refused() {
    let proxy = Proxy::rewriting("/version", |version| {
        version["Components"] = json!([{ "Name": "Podman Engine", "Version": "5.8.2" }]);
    });
    run_through(&proxy)
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("is Podman")
        .never_says("cgroup");
    assert!(proxy.requests("POST", "").is_empty());
}

#[test]
fn running_out_of_memory_is_named_although_the_engine_missed_it() {
    let proxy = Proxy::new(|request| {
        let path = request.path.trim_end_matches('?');
        (path.contains("/containers/") && path.ends_with("/json")).then(|| {
            let mut container = engine::get(&request.path);
            if let Some(flag) = container.pointer_mut("/State/OOMKilled") {
                *flag = json!(false);
            }
            Response::json(200, &container)
        })
    });
    let node = |body: &str| ("node", "m.cjs", format!("exports.f = () => {{ {body} }};"));
    let python = |body: &str| ("python", "m", format!("import os\ndef f(): {body}"));
    for ((runtime, module, code), cause) in [
        (
            node("return Array.from({ length: 30 }, () => Buffer.alloc(1e8, 1));"),
            "out_of_memory",
        ),
        (node("process.kill(process.pid, 'SIGKILL');"), "crashed"),
        (
            python("return [b'a' * (10**8 + n) for n in range(30)]"),
            "out_of_memory",
        ),
        (python("os.kill(os.getpid(), 9)"), "crashed"),
    ] {
        let fixture = Fixture::new(&[("m.cjs", &code), ("m.py", &code)]);
        let group = format!(
            "{{name: a, public: true, module: {module}, cases: [{{export: f, expected: 1}}]}}"
        );
        fixture.v1(
            runtime,
            &format!("limits: {{memory_mib: 128}}\ngroups: [{group}]"),
        );
        fixture
            .run_with(&["--engine", &proxy.url()])
            .has("/failures/0/cause", cause);
    }
}

#[test]
fn a_registrys_login_is_sent_in_the_alphabet_that_the_engine_reads() {
    let proxy = Proxy::new(|it| {
        it.is("POST", "/images/create")
            .then(|| Response::error(404, "no"))
    });
    let pull = format!(
        "printf 'abcde8Q~x' | holdout image pull tool --username u --password-stdin --engine {} || true",
        proxy.url()
    );
    succeed(&mut shell(&pull, Path::new(".")));
    let request = proxy.requests("POST", "/images/create").remove(0);
    let header = request.header("x-registry-auth");
    assert!(
        header.contains(['-', '_']),
        "the password does not tell the alphabets apart"
    );
    let login: Value = serde_json::from_slice(&BASE64_URL_SAFE.decode(header).unwrap()).unwrap();
    assert_eq!(login["password"], "abcde8Q~x");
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
