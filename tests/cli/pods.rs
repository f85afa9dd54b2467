//! Pods and workers, started through the sandbox crate on the real engine.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use holdout_core::compare::choose_reply;
use holdout_protocol::question::{Input, Question, Target, Visibility};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::{ImageRef, Isolation, Limits, Setting};
use holdout_sandbox::engine::{
    Chunk, Engine, EngineChoice, Image, Member, Pod, PodProfile, Profile, Sandbox, StartError,
    Volume,
};
use holdout_sandbox::worker::Worker;
use holdout_sandbox::workspace::Workspace;

use crate::support::engine::Proxy;
use crate::support::image;

const TEST_TIMEOUT: Duration = Duration::from_secs(120);

#[test]
fn both_containers_of_a_pod_answer_and_both_are_gone_once_it_is_dropped() {
    with_sandbox(async |fixture| {
        let profile = PodProfile {
            main: fixture.echoing("main"),
            sidecars: vec![fixture.echoing("sidecar")],
        };
        let mut pod = Pod::start(&fixture.sandbox, &profile).await.unwrap();
        assert_eq!(pod.sidecars.len(), 1);
        assert_eq!(ask(&mut pod.main, "one\n").await, "main got one\n");
        assert_eq!(
            ask(&mut pod.sidecars[0], "two\n").await,
            "sidecar got two\n"
        );
        for member in [&pod.main, &pod.sidecars[0]] {
            assert!(member.container.exit().await.unwrap().is_none());
        }
        assert_eq!(fixture.containers().len(), 2);

        drop(pod);
        fixture.sandbox.finish_removals().await.unwrap();
        assert_eq!(fixture.containers(), Vec::<String>::new());
    });
}

#[test]
fn a_pod_whose_main_program_is_missing_says_so_and_leaves_no_sidecar() {
    with_sandbox(async |fixture| {
        let profile = PodProfile {
            main: fixture.running(&["no-such-program"]),
            sidecars: vec![fixture.echoing("sidecar")],
        };
        match Pod::start(&fixture.sandbox, &profile).await {
            Err(StartError::NoSuchProgram(program)) => assert_eq!(program, "no-such-program"),
            Err(other) => panic!("the pod failed for another reason: {other:?}"),
            Ok(_) => panic!("the pod started"),
        }
        // The sidecar starts first, so it was running when the main container failed.
        assert_eq!(fixture.proxy.requests("POST", "/start").len(), 2);

        fixture.sandbox.finish_removals().await.unwrap();
        assert_eq!(fixture.containers(), Vec::<String>::new());
    });
}

#[test]
fn a_worker_takes_no_case_of_the_other_visibility_and_no_second_one_in_a_container_of_its_own() {
    use Visibility::{Hidden, Public};
    with_sandbox(async |fixture| {
        for (isolation, first, second, is_admitted) in [
            (Isolation::Process, Hidden, Hidden, true),
            (Isolation::Process, Public, Public, true),
            (Isolation::Process, Hidden, Public, false),
            (Isolation::Process, Public, Hidden, false),
            (Isolation::Container, Hidden, Hidden, false),
        ] {
            let mut worker = Worker::start(&fixture.workspace(isolation), true)
                .await
                .unwrap();
            let observation = worker
                .ask(&empty_command(first), choose_reply)
                .await
                .unwrap();
            assert!(observation.result.is_ok());
            match worker.ask(&empty_command(second), choose_reply).await {
                Ok(observation) => assert!(is_admitted && observation.result.is_ok()),
                Err(error) => assert!(!is_admitted && error.cause.contains("must not get")),
            }
        }
    });
}

/// Gives a case whose command does nothing.
fn empty_command(visibility: Visibility) -> Question {
    Question {
        target: Arc::new(Target::Command(["sh", "-c", ":"].map(str::to_owned).into())),
        visibility,
        timeout: TEST_TIMEOUT,
        input: Input::Command(Box::default()),
        script: None,
    }
}

/// A sandbox with an empty volume and the `sh` image, behind a proxy that sees its requests.
struct PodFixture {
    proxy: Proxy,
    sandbox: Sandbox,
    image: Image,
    volume: Volume,
}

impl PodFixture {
    async fn new(image: &ImageRef) -> Self {
        let proxy = Proxy::plain();
        let choice = EngineChoice {
            url: Some(proxy.url()),
            ..EngineChoice::default()
        };
        let engine = Engine::connect(&choice).await.unwrap();
        let image = engine.find_image(image).await.unwrap().unwrap();
        let sandbox = Sandbox::new(engine).await.unwrap();
        let volume = sandbox.volume(None).await.unwrap();
        Self {
            proxy,
            sandbox,
            image,
            volume,
        }
    }

    /// Gives the profile of a container that answers each line with `NAME got LINE`.
    fn echoing(&self, name: &str) -> Profile<'_> {
        let script = r#"while read -r line; do echo "$0 got $line"; done"#;
        self.running(&["sh", "-c", script, name])
    }

    fn running(&self, command: &[&str]) -> Profile<'_> {
        Profile {
            dependencies: None,
            image: &self.image,
            command: command.iter().map(|&word| word.to_owned()).collect(),
            env: Vec::new(),
            limits: Limits::default(),
            workspace: &self.volume,
            writable: false,
            has_own_copy: false,
            shared: None,
            native_worker: None,
            side: None,
            knows_localhost: false,
            lifetime: None,
        }
    }

    /// Gives a workspace whose cases are commands.
    fn workspace(&self, isolation: Isolation) -> Arc<Workspace> {
        Arc::new(Workspace {
            dependencies: None,
            sandbox: self.sandbox.clone(),
            image: self.image.clone(),
            volume: self.volume.clone(),
            setting: Setting {
                runtime: Runtime::Command,
                isolation,
                env: Vec::new(),
                limits: Limits::default(),
                is_writable: false,
                service: None,
            },
            service_parts: None,
            budget: TEST_TIMEOUT,
            command_files: [].into(),
        })
    }

    /// Lists the sandbox's containers that the engine has, running or not.
    fn containers(&self) -> Vec<String> {
        let mut paths = self.proxy.leftovers();
        paths.retain(|path| path.starts_with("/containers/"));
        paths
    }
}

/// Runs a test in a new sandbox, and cleans that up even if the test panics or hangs.
fn with_sandbox(test: impl AsyncFnOnce(&PodFixture)) {
    let image = ImageRef::parse(&image("sh")).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let fixture = PodFixture::new(&image).await;
        let caught = AssertUnwindSafe(test(&fixture)).catch_unwind();
        let outcome = tokio::time::timeout(TEST_TIMEOUT, caught).await;
        let cleaned = fixture.sandbox.clean_up().await;

        if let Err(panic) = outcome.expect("the test did not end in time") {
            resume_unwind(panic);
        }
        cleaned.unwrap();
        fixture.proxy.assert_nothing_is_left();
    });
}

/// Sends a line to a container, and gives the next line of its stdout.
async fn ask(member: &mut Member, line: &str) -> String {
    let mut reply = Vec::new();
    let collect = |chunk| {
        if let Chunk::Stdout(bytes) = chunk {
            reply.extend_from_slice(&bytes);
        }
        reply.ends_with(b"\n").then_some(())
    };
    let exchange = member.streams.exchange(line.as_bytes(), false, collect);
    exchange.await.unwrap().expect("the output ended");
    String::from_utf8(reply).unwrap()
}
