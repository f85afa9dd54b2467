//! Tests getting an image from the host, from a real registry on loopback, and from a plan's
//! Dockerfile.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine as _};
use serde_json::json;

use crate::support::engine::{self, OwnImage, Proxy};
use crate::support::fixture::Fixture;
use crate::support::{holdout, image, random_word, succeed, tool, wait_until};

const ECHO: &str = "runtime: command\ngroups: [{name: a, command: [cat, /lock], cases: [{expected: {stdout: first}}]}]";
/// This password file has the user `reader`, with the bcrypt hash of `open sesame`.
const PASSWORDS: &str = "reader:$2b$04$9CG7Nh9j49iNkXJs1AGUau/1Xg4eUUd40SWZ3kAH47LVPQIGr/p/y\n";

/// Writes and pins a plan that expects the file `/lock` of `image` to hold `first`.
pub(crate) fn plan_with(fixture: &Fixture, image: &str) {
    fixture.plan(
        "plan.yaml",
        format!("protocol: holdout-v1\nimage: {image}\n{ECHO}"),
    );
}

/// Builds an image from the files of the fixture's head.
pub(crate) fn build(fixture: &Fixture, dockerfile: &str, context: &str) -> OwnImage {
    plan_with(
        fixture,
        &format!("{{dockerfile: {}, context: {context}}}", json!(dockerfile)),
    );
    OwnImage(succeed(
        fixture
            .with_plan(&["image", "build"], "candidate")
            .args(["--base", "HEAD"]),
    ))
}

fn dockerfile_with_lock() -> String {
    format!(
        "FROM {}\nLABEL test={}\nCOPY lock /lock",
        image("sh"),
        random_word()
    )
}

pub(crate) struct Registry {
    server: Child,
    pub(crate) address: String,
}

impl Registry {
    /// Starts a registry. It stores its files in the fixture, so a second registry serves what was
    /// pushed to the first.
    pub(crate) fn start(fixture: &Fixture, with_password: bool) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let mut config = json!({ "version": "0.1", "http": { "addr": address }, "storage": { "filesystem": { "rootdirectory": fixture.path("registry") } } });
        if with_password {
            std::fs::write(fixture.path("passwords"), PASSWORDS).unwrap();
            config["auth"] =
                json!({ "htpasswd": { "realm": "test", "path": fixture.path("passwords") } });
        }
        std::fs::write(fixture.path("registry.yml"), config.to_string()).unwrap();
        let mut command = Command::new(tool("HOLDOUT_TEST_REGISTRY"));
        let server = command
            .arg("serve")
            .arg(fixture.path("registry.yml"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("the registry listened", || {
            TcpStream::connect(&address).is_ok()
        });
        Self { server, address }
    }

    /// Pushes a new image as `tool:1`, leaves no copy in the engine, and gives its digest.
    pub(crate) fn push(&self, fixture: &Fixture) -> String {
        let built = build(fixture, &dockerfile_with_lock(), "[lock]");
        let name = self.publish(&built.0, "tool", "1");
        let pushed = engine::get(&format!("/images/{}/json", name.0));
        let mut digests = pushed["RepoDigests"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|digest| digest.as_str());
        let in_registry = digests
            .find(|digest| digest.starts_with(&self.address))
            .unwrap();
        let (_, digest) = in_registry.split_once('@').unwrap();
        digest.to_owned()
    }

    /// Pushes an image of the engine's under a new name, which lasts as long as the result.
    pub(crate) fn publish(&self, image: &str, name: &str, tag: &str) -> OwnImage {
        let (_, id) = image.split_once('@').unwrap();
        let repository = format!("{}/{name}", self.address);
        engine::call(
            "POST",
            &format!("/images/{id}/tag?repo={repository}&tag={tag}"),
            "",
        );
        let name = OwnImage(format!("{repository}:{tag}"));
        engine::call_with(
            "POST",
            &format!("/images/{}/push", name.0),
            &format!("x-registry-auth: {}\r\n", BASE64_URL_SAFE.encode("{}")),
            "",
        );
        name
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
fn from_host_gives_the_same_image_each_time() {
    for interpreter in ["sh", "python"] {
        assert_eq!(
            succeed(holdout().args(["image", "from-host", interpreter])),
            image(interpreter)
        );
    }
    let output = holdout()
        .args(["image", "from-host", "node"])
        .env("PATH", "/none")
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
}

#[test]
fn an_image_is_pulled_only_when_asked_and_with_a_password_only_when_it_is_right() {
    let fixture = Fixture::new(&[("lock", "first")]);
    let open = Registry::start(&fixture, false);
    let digest = open.push(&fixture);
    let pinned = OwnImage(format!("{}/tool@{digest}", open.address));
    plan_with(&fixture, &pinned.0);
    fixture.run().cannot_verify("BACKEND_UNAVAILABLE");
    fixture
        .run_with(&["--pull"])
        .verified()
        .has("/binding/image", &pinned.0);
    let tagged = OwnImage(format!("{}/tool:1", open.address));
    assert_eq!(
        succeed(holdout().args(["image", "pull", &tagged.0])),
        pinned.0
    );

    let closed = Registry::start(&fixture, true);
    let pinned = OwnImage(format!("{}/tool@{digest}", closed.address));
    let pull = |password: Option<&str>| {
        let mut command = holdout();
        fixture
            .at_home(&mut command)
            .args(["image", "pull", &pinned.0]);
        if password.is_some() {
            command.args(["--username", "reader", "--password-stdin"]);
        }
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = writeln!(
            child.stdin.take().unwrap(),
            "{}",
            password.unwrap_or_default()
        );
        let output = child.wait_with_output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    for (code, said) in [pull(None), pull(Some("guessed"))] {
        assert!(
            code == 2
                && said.contains("needs a user name and a password")
                && !said.contains("guessed"),
            "{said}"
        );
    }
    assert_eq!(pull(Some("open sesame")), (0, format!("{}\n", pinned.0)));
    let stored = json!({ "auths": { &closed.address: { "auth": BASE64_STANDARD.encode("reader:open sesame") } } });
    fixture.write("../home/.docker/config.json", stored.to_string());
    assert_eq!(pull(None).0, 0);
}

#[test]
fn an_image_that_declares_a_volume_is_refused_and_its_entry_point_is_ignored() {
    let fixture = Fixture::new(&[("lock", "first")]);
    let built = build(
        &fixture,
        &format!(
            "{}\nENTRYPOINT [\"false\"]\nCMD [\"-c\", \"exit\"]\nUSER root",
            dockerfile_with_lock()
        ),
        "[lock]",
    );
    plan_with(&fixture, &built.0);
    fixture.run().verified();

    let container = engine::call(
        "POST",
        "/containers/create",
        &json!({ "Image": built.0.split_once('@').unwrap().1 }).to_string(),
    );
    let container = container["Id"].as_str().unwrap();
    let committed = engine::call(
        "POST",
        &format!("/commit?container={container}&changes=VOLUME%20/data"),
        "{}",
    );
    engine::call("DELETE", &format!("/containers/{container}"), "");
    let with_volume = OwnImage(format!(
        "holdout-built@{}",
        committed["Id"].as_str().unwrap()
    ));
    plan_with(&fixture, &with_volume.0);
    fixture
        .run()
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("declares volumes");
}

#[test]
fn an_image_is_built_once_from_the_bases_files() {
    let fixture = Fixture::new(&[("lock", "first"), ("other", "")]);
    let proxy = Proxy::plain();
    let base = fixture.head();
    let dockerfile = dockerfile_with_lock();
    let built = build(&fixture, &dockerfile, "[lock]");
    fixture.commit(&[("other", "changed")]);
    fixture
        .run_with(&["--base", &base, "--engine", &proxy.url()])
        .verified()
        .has("/binding/image", &built.0)
        .has("/binding/base", &base);
    assert!(proxy.requests("POST", "/build").is_empty());
    fixture
        .run()
        .cannot_verify("BASE_UNAVAILABLE")
        .says("--base");

    fixture.commit(&[("lock", "second")]);
    fixture
        .run_with(&["--base", &base])
        .cannot_verify("CONTEXT_CHANGED")
        .says("\"lock\"");
    plan_with(
        &fixture,
        &format!(
            "{{dockerfile: {}, context: [lock], context_from: candidate}}",
            json!(dockerfile)
        ),
    );
    let outcome = fixture.run();
    let rebuilt = OwnImage(
        outcome.red().report["binding"]["image"]
            .as_str()
            .unwrap()
            .to_owned(),
    );
    assert_ne!(rebuilt.0, built.0);
}

#[test]
fn a_dockerfile_that_fails_shows_its_log_and_a_missing_from_is_not_pulled() {
    let fixture = Fixture::new(&[]);
    let proxy = Proxy::plain();
    plan_with(
        &fixture,
        &format!(
            "{{dockerfile: {}}}",
            json!(format!(
                "FROM {}\nRUN echo no such $((6 * 7)) >&2 && false",
                image("sh")
            ))
        ),
    );
    fixture
        .run()
        .cannot_verify("IMAGE_BUILD_FAILED")
        .says("| no such 42")
        .says("context had 0 files");
    plan_with(
        &fixture,
        &format!(
            "{{dockerfile: 'FROM registry.invalid/a@sha256:{}'}}",
            "0".repeat(64)
        ),
    );
    fixture
        .run_with(&["--engine", &proxy.url()])
        .cannot_verify("BACKEND_UNAVAILABLE");
    assert!(proxy.requests("POST", "").is_empty());
}
