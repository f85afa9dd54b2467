//! Tests that a run proves its sandbox. A proxy weakens each setting on its way to the real engine.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::engine::{self, Proxy};
use crate::support::fixture::Fixture;
use crate::support::http::{Request, Response};
use crate::support::outcome::Outcome;
use crate::support::{holdout, image, succeed};

fn fixture(settings: &str) -> Fixture {
    let fixture = Fixture::new(&[("m.py", "def f(_): return 1")]);
    fixture.v1(
        "python",
        &format!("{settings}\ngroups: [{{name: a, module: m, export: f, cases: [{{args: [question], expected: 1}}]}}]"),
    );
    fixture
}

fn creates_locked_down_container(request: &Request) -> bool {
    request.is("POST", "/containers/create") && request.json()["OpenStdin"] == true
}

/// Starts a proxy that applies `changes`, a map from JSON pointer to value, to each request for a
/// locked-down container. With `lies`, the proxy reports the container as it was asked for, so only
/// a canary can tell.
fn weakening(changes: Value, lies: bool) -> Proxy {
    let honest_report = Mutex::new(Value::Null);
    Proxy::new(move |request| {
        if lies
            && request.is("GET", "/containers/")
            && request.path.trim_end_matches('?').ends_with("/json")
        {
            return Some(Response::json(200, &honest_report.lock().unwrap()));
        }
        let mut body = request.json();
        if !creates_locked_down_container(request) {
            return None;
        }
        if lies {
            let copy = engine::call("POST", "/containers/create", &body.to_string());
            *honest_report.lock().unwrap() = engine::get(&format!(
                "/containers/{}/json",
                copy["Id"].as_str().unwrap()
            ));
        }
        for (pointer, value) in changes.as_object().unwrap() {
            let (holder, key) = pointer.rsplit_once('/').unwrap();
            body.pointer_mut(holder).unwrap()[key] = value.clone();
        }
        Some(Response::json(
            201,
            &engine::call("POST", "/containers/create", &body.to_string()),
        ))
    })
}

#[track_caller]
fn assert_sandbox_is_refused(fixture: &Fixture, proxy: &Proxy) -> Outcome {
    let outcome = fixture.run_with(&["--engine", &proxy.url()]);
    outcome.cannot_verify("BACKEND_UNAVAILABLE").counts(1, 0, 0);
    assert!(!proxy.has_sent("question"));
    proxy.assert_nothing_is_left();
    outcome
}

#[test]
fn a_container_that_the_engine_reports_otherwise_is_never_started() {
    let fixture = fixture("");
    let folder = format!("{}:/host:ro", fixture.path("home").display());
    for (changes, setting) in [
        (
            json!({ "/HostConfig/Memory": 0, "/HostConfig/MemorySwap": 0 }),
            "Memory",
        ),
        (json!({ "/HostConfig/MemorySwap": -1 }), "MemorySwap"),
        (json!({ "/HostConfig/PidsLimit": null }), "PidsLimit"),
        (json!({ "/HostConfig/NanoCpus": 0 }), "NanoCpus"),
        (
            json!({ "/HostConfig/NetworkMode": "bridge" }),
            "NetworkMode",
        ),
        (json!({ "/HostConfig/IpcMode": "shareable" }), "IpcMode"),
        (json!({ "/HostConfig/PidMode": "host" }), "PidMode"),
        (
            json!({ "/HostConfig/ReadonlyRootfs": false }),
            "ReadonlyRootfs",
        ),
        (json!({ "/HostConfig/Mounts/0/ReadOnly": false }), "Mounts"),
        (json!({ "/HostConfig/Binds": [folder] }), "Binds"),
        (json!({ "/HostConfig/Tmpfs": { "/tmp": "rw" } }), "Tmpfs"),
        (json!({ "/HostConfig/CapDrop": [] }), "CapDrop"),
        (json!({ "/HostConfig/CapAdd": ["CHOWN"] }), "CapAdd"),
        (json!({ "/HostConfig/Privileged": true }), "Privileged"),
        (json!({ "/HostConfig/SecurityOpt": [] }), "SecurityOpt"),
        (json!({ "/HostConfig/MaskedPaths": [] }), "MaskedPaths"),
        (json!({ "/HostConfig/Ulimits": [] }), "Ulimits"),
        (
            json!({ "/HostConfig/LogConfig/Type": "json-file" }),
            "LogConfig",
        ),
        (json!({ "/User": "0" }), "User"),
        (json!({ "/Env": ["A=b"] }), "Env"),
    ] {
        let proxy = weakening(changes, false);
        assert_sandbox_is_refused(&fixture, &proxy)
            .says("reports another")
            .says(setting);
        assert!(proxy.requests("POST", "/start").is_empty());
    }
    fixture
        .run_with(&["--engine", &weakening(json!({}), false).url()])
        .verified();
}

#[test]
fn the_canaries_want_a_shared_volume_only_for_split_tests() {
    let fixture = fixture("");
    let added = json!({ "/HostConfig/Tmpfs": { "/tmp": "mode=1777", "/shared": "" } });
    assert_sandbox_is_refused(&fixture, &weakening(added, true)).says("the mount at \"/shared\"");

    fixture.v1(
        "python",
        "groups: [{name: a, tests: {runner: unittest, code: [m.py]}}]",
    );
    let moved = weakening(json!({ "/HostConfig/Mounts/1/Target": "/dev/shm" }), true);
    fixture
        .run_with(&["--base=HEAD", "--engine", &moved.url()])
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("nothing is mounted at /shared");
    moved.assert_nothing_is_left();
}

#[test]
fn the_canaries_find_what_the_engine_does_not_report() {
    let fixture = fixture("");
    let folder = format!("{}:/host:ro", fixture.path("home").display());
    for (changes, finding) in [
        (json!({ "/HostConfig/Mounts": [] }), "read_snapshot"),
        (json!({ "/HostConfig/Tmpfs": {} }), "write_tmp"),
        (
            json!({ "/HostConfig/Mounts/0/ReadOnly": false, "/User": "0" }),
            "write_snapshot",
        ),
        (
            json!({ "/HostConfig/Mounts/0/ReadOnly": false }),
            "mounts found that the mount at \"/workspace\"",
        ),
        (json!({ "/HostConfig/ReadonlyRootfs": false }), "mounts"),
        (
            json!({ "/HostConfig/Binds": [folder] }),
            "mounts found that the mount at \"/host\"",
        ),
        (
            json!({ "/Env": ["HOME=/tmp", "TOKEN=ghs_secret"] }),
            "environment found that these variables came from outside: \"PATH\", \"TOKEN\"",
        ),
        (json!({ "/HostConfig/NetworkMode": "bridge" }), "network"),
        (json!({ "/HostConfig/CapDrop": [] }), "capabilities"),
        (json!({ "/HostConfig/SecurityOpt": [] }), "privileges"),
        (json!({ "/User": "1000" }), "privileges"),
        (
            json!({ "/HostConfig/SecurityOpt": ["no-new-privileges", "seccomp=unconfined"] }),
            "seccomp",
        ),
    ] {
        assert_sandbox_is_refused(&fixture, &weakening(changes, true))
            .says(&format!("The canary {finding}"))
            .never_says("ghs_secret");
    }
    let writable = weakening(
        json!({ "/HostConfig/Mounts/0/ReadOnly": false, "/User": "0" }),
        true,
    );
    let output = holdout()
        .args([
            "doctor",
            "--image",
            &image("sh"),
            "--engine",
            &writable.url(),
        ])
        .output()
        .unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(2), "{said}");
    assert!(
        ["create_in_snapshot", "chmod_snapshot"]
            .iter()
            .all(|name| said.contains(&format!("FAILED      {name}"))),
        "{said}"
    );
}

#[test]
fn canaries_that_cannot_run_are_unsupported_and_a_plan_may_require_them() {
    let no_shell = || {
        Proxy::new(|request| {
            static IS_FIRST: Mutex<Vec<()>> = Mutex::new(Vec::new());
            let is_first = request.is("POST", "/start") && IS_FIRST.lock().unwrap().pop().is_some();
            if creates_locked_down_container(request)
                && request.json()["Entrypoint"][0] == "/bin/sh"
            {
                IS_FIRST.lock().unwrap().push(());
            }
            is_first.then(|| {
                Response::error(
                    400,
                    "exec: \"/bin/sh\": stat /bin/sh: no such file or directory",
                )
            })
        })
    };
    fixture("")
        .run_with(&["--engine", &no_shell().url()])
        .verified()
        .says("11 of the sandbox's 11 canaries are unsupported");
    assert_sandbox_is_refused(&fixture("canaries: required"), &no_shell())
        .says("requires every canary");
    fixture("canaries: required")
        .run()
        .verified()
        .has("/notes", ());
}

#[test]
fn a_chosen_runtime_is_used_and_named() {
    let default = engine::get("/info")["DefaultRuntime"]
        .as_str()
        .unwrap()
        .to_owned();
    fixture("")
        .run_with(&["--runtime", &default])
        .verified()
        .has("/container_runtime", &default);
    fixture("")
        .run_with(&["--runtime=absent"])
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("no runtime \"absent\"")
        .says(&default);
    let said = succeed(holdout().arg("doctor"));
    assert_eq!(said.matches("\nok ").count(), 11, "{said}");
    assert!(
        said.contains(&format!("runtime     {default}"))
            && said.ends_with("The sandbox is proved.")
    );
}
