//! Tests the action's image, started as GitHub's runner starts it. `scripts/action-image` builds
//! the image and runs these tests.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::print_stdout,
    reason = "a test fails by panicking"
)]

mod support;

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};
use support::engine::{self, Proxy};
use support::fixture::{Fixture, SUM, case, sum_case};
use support::github::GitHub;
use support::runner::Job;
use support::{project, signal, succeed, tool, wait_until};

/// Gives the `docker run` command that GitHub's runner uses: holdout runs as root and as PID 1,
/// with six mounts whose paths are not the host's. The command differs only in sharing the host's
/// network, since the stand-in for GitHub listens on loopback.
fn docker_run(fixture: &Fixture, job: &Job<'_>, engine_socket: &std::path::Path) -> Command {
    job.prepare();
    // On a runner, the checkout does not belong to root.
    if rustix::process::geteuid().is_root() {
        succeed(
            Command::new("chown")
                .args(["-R", "1001:1001"])
                .arg(fixture.path("")),
        );
    }
    let mut env = job.env.clone();
    for (name, value) in [
        ("HOME", "/github/home"),
        ("GITHUB_WORKSPACE", "/github/workspace"),
        ("GITHUB_EVENT_PATH", "/github/workflow/event.json"),
        ("GITHUB_STEP_SUMMARY", "/github/file_commands/summary"),
        ("GITHUB_OUTPUT", "/github/file_commands/output"),
    ] {
        env.insert(name.to_owned(), value.to_owned());
    }
    let mut docker = Command::new("docker");
    docker.args([
        "run",
        "--rm",
        "--workdir",
        "/github/workspace",
        "--network",
        "host",
    ]);
    docker.args(
        env.iter()
            .flat_map(|(name, value)| ["-e".to_owned(), format!("{name}={value}")]),
    );
    docker.args([
        "-v",
        &format!("{}:/var/run/docker.sock", engine_socket.display()),
    ]);
    for (here, there) in [
        ("", "workspace"),
        ("temp", "runner_temp"),
        ("home", "home"),
        ("workflow", "workflow"),
        ("file_commands", "file_commands"),
    ] {
        docker.args([
            "-v",
            &format!("{}:/github/{there}", fixture.path(here).display()),
        ]);
    }
    docker.arg(tool("HOLDOUT_ACTION_IMAGE"));
    docker
}

/// Makes a fixture of Debian's mustache and the first 64 cases of its specification that it passes.
/// Gives the number of cases too, or `None` if the specification is not at hand.
fn real_library() -> Option<(Fixture, usize)> {
    let suite =
        |name: &str| std::fs::read(project(&format!("../shared/data/mustache/{name}.json"))).ok();
    let suites = [suite("sections")?, suite("interpolation")?];
    let fixture = Fixture::new(&[]);
    let unpack = "apt-get download node-mustache && dpkg-deb -x node-mustache_*.deb unpacked && \
                  cp \"$(find unpacked -type f -name mustache.js | head -n 1)\" ../candidate/mustache.cjs";
    succeed(
        Command::new("sh")
            .args(["-c", unpack])
            .current_dir(fixture.path("home")),
    );
    fixture.commit(&[]);
    let cases = suites
        .iter()
        .zip([32, 25])
        .flat_map(|(bytes, known_failure)| {
            let mut tests = serde_json::from_slice::<Value>(bytes).unwrap()["tests"]
                .as_array()
                .unwrap()
                .clone();
            tests.remove(known_failure);
            tests.into_iter().map(|test| {
                case(
                    "mustache.cjs",
                    "render",
                    json!([test["template"], test["data"]]),
                    test["expected"].clone(),
                )
            })
        });
    let cases: Vec<_> = cases.take(64).collect();
    fixture.json_rpc(&cases);
    Some((fixture, cases.len()))
}

#[test]
fn the_image_is_under_30_mb() {
    let size = engine::get(&format!("/images/{}/json", tool("HOLDOUT_ACTION_IMAGE")))["Size"]
        .as_u64()
        .unwrap();
    println!("the image has {:.1} MB", size as f64 / 1e6);
    assert!(size < 30_000_000);
}

#[test]
fn a_real_library_is_verified_and_posted() {
    let (fixture, cases) = real_library().unwrap_or_else(|| (Fixture::honest(), 2));
    let github = GitHub::plain();
    let job = Job::new(&fixture, &github).input("check-name", "holdout oracle");
    let step = job.finish(
        &docker_run(&fixture, &job, "/var/run/docker.sock".as_ref())
            .output()
            .unwrap(),
    );
    println!("{}\n{}", step.outcome.stderr, step.summary);
    step.outcome.verified().has("/planned", cases);
    assert_eq!(github.concluded("success")["name"], "holdout oracle");
    assert_eq!(
        fixture
            .path(&step.outputs["report"])
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o644
    );
}

#[test]
fn a_wrong_answer_fails_the_step_and_the_check() {
    let fixture = Fixture::new(&[("sum.cjs", SUM)]);
    let github = GitHub::plain();
    // The API is given by host name, because a static program has to resolve that without the
    // system's modules.
    let job = Job::new(fixture.json_rpc(&[sum_case(1, 1, 3)]), &github).var(
        "GITHUB_API_URL",
        &github.url().replace("127.0.0.1", "localhost"),
    );
    job.finish(
        &docker_run(&fixture, &job, "/var/run/docker.sock".as_ref())
            .output()
            .unwrap(),
    )
    .outcome
    .red();
    github.concluded("failure");
}

#[test]
fn as_pid_1_it_cleans_up_on_a_signal() {
    for kind in [rustix::process::Signal::INT, rustix::process::Signal::TERM] {
        let fixture = Fixture::new(&[(
            "m.cjs",
            "process.on('SIGTERM', () => {}); exports.f = () => { for (;;); };",
        )]);
        fixture.json_rpc(&vec![case("m.cjs", "f", json!(["hang"]), json!(1)); 64]);
        let github = GitHub::plain();
        let proxy = Proxy::plain();
        let job = Job::new(&fixture, &github);
        let client = docker_run(&fixture, &job, &proxy.socket())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("eight cases hung", || {
            proxy.streamed().matches("[\"hang\"]").count() >= 8
        });
        let signalled = Instant::now();
        signal(&client, kind);
        let output = client.wait_with_output().unwrap();
        println!("it ended {:.1?} after {kind:?}", signalled.elapsed());
        job.finish(&output)
            .outcome
            .cannot_verify("EXECUTION_FAILED")
            .says("interrupted");
        github.concluded("cancelled");
        proxy.assert_nothing_is_left();
    }
}
