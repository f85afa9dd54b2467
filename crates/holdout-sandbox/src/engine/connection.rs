//! The connection to the Docker engine.

use std::time::Duration;

use bollard::errors::Error;
use bollard::models::{SystemInfo, SystemVersion};
use bollard::{API_DEFAULT_VERSION, Docker};
use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::proof::EngineFacts;
use holdout_protocol::text::quoted;

use super::retries::Retries;

const STANDARD_SOCKET: &str = "unix:///var/run/docker.sock";
/// Docker 19.03.
const OLDEST_API: (usize, usize) = (1, 40);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

/// Which engine to use, and how.
#[derive(Clone, Default)]
pub struct EngineChoice {
    /// `DOCKER_HOST` is not followed: a variable left in a shell must not redirect hidden cases.
    pub url: Option<String>,
    /// Such as `runsc`, in place of the engine's default.
    pub runtime: Option<String>,
    /// How long the engine may stay silent on a request.
    pub patience: Option<Duration>,
}

#[derive(Clone)]
pub struct Engine {
    pub(super) docker: Docker,
    pub(super) cpus: usize,
    pub(super) patience: Duration,
    /// Whether it is reached through a file, and so most likely runs on this machine.
    pub(super) is_local: bool,
    chosen_runtime: Option<String>,
    info: std::sync::Arc<SystemInfo>,
}

impl Engine {
    pub async fn connect(choice: &EngineChoice) -> Result<Self, RunError> {
        let mut retries = Retries::default();
        loop {
            match Self::connect_once(choice).await {
                Err(error) if retries.has_another().await => drop(error),
                connected => return connected,
            }
        }
    }

    async fn connect_once(choice: &EngineChoice) -> Result<Self, RunError> {
        let (url, patience) = (
            choice.url.as_deref().unwrap_or(STANDARD_SOCKET),
            choice.patience.unwrap_or(DEFAULT_PATIENCE),
        );
        let failed = |error: Error| unreachable(url, &with_sources(&error));
        let docker = match url.split_once("://") {
            Some(("unix", path)) => {
                Docker::connect_with_unix(path, patience.as_secs(), API_DEFAULT_VERSION)
            }
            None if url.starts_with('/') => {
                Docker::connect_with_unix(url, patience.as_secs(), API_DEFAULT_VERSION)
            }
            Some(("tcp" | "http", _)) => {
                Docker::connect_with_http(url, patience.as_secs(), API_DEFAULT_VERSION)
            }
            _ => {
                return Err(unreachable(
                    url,
                    "an address is unix:///PATH, or tcp://HOST:PORT without TLS",
                ));
            }
        };
        let docker = docker.map_err(failed)?;
        let greeting = async {
            let version = api_version(&docker.version().await.map_err(failed)?)?;
            // bollard sends no version, so a newer engine would answer in a dialect that it cannot read.
            let docker = docker.with_request_modifier(move |mut request| {
                let mut parts = request.uri().clone().into_parts();
                let path = parts
                    .path_and_query
                    .as_ref()
                    .map_or("/", |path| path.as_str());
                parts.path_and_query = format!("/v{}.{}{path}", version.0, version.1).parse().ok();
                if let Ok(uri) = http::Uri::from_parts(parts) {
                    *request.uri_mut() = uri;
                }
                request
            });
            let info = docker.info().await.map_err(failed)?;
            let cpus = info
                .ncpu
                .and_then(|cpus| usize::try_from(cpus).ok())
                .unwrap_or(1)
                .max(1);
            let is_local = url.starts_with("unix:") || url.starts_with('/');
            Ok(Self {
                docker,
                cpus,
                patience,
                is_local,
                chosen_runtime: choice.runtime.clone(),
                info: info.into(),
            })
        };
        let greeted = tokio::time::timeout(patience.min(Duration::from_secs(15)), greeting).await;
        greeted.unwrap_or_else(|_| Err(unreachable(url, "it did not answer in time")))
    }

    pub fn cpus(&self) -> usize {
        self.cpus
    }

    pub fn patience(&self) -> Duration {
        self.patience
    }

    pub fn facts(&self) -> EngineFacts {
        let info = &self.info;
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        EngineFacts {
            id: text(&info.id),
            version: text(&info.server_version),
            kernel: text(&info.kernel_version),
            architecture: text(&info.architecture),
            storage: text(&info.driver),
            cgroup: info
                .cgroup_version
                .map(|version| version.to_string())
                .unwrap_or_default(),
            security: info.security_options.clone().unwrap_or_default(),
            runtime: self.runtime().unwrap_or_default(),
            runtime_was_chosen: self.chosen_runtime.is_some(),
        }
    }

    pub fn runtimes(&self) -> std::collections::BTreeSet<&str> {
        self.info
            .runtimes
            .iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect()
    }

    pub(super) fn runtime(&self) -> Option<String> {
        self.chosen_runtime
            .clone()
            .or(self.info.default_runtime.clone())
    }

    /// Also bounds the reply's body, which the client's own timeout does not.
    pub(super) async fn request<T>(
        &self,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::time::timeout(self.patience, request)
            .await
            .unwrap_or(Err(Error::RequestTimeoutError))
    }

    /// An engine that lacks a controller would start containers anyway, without the limit.
    pub fn check_lock_down(&self) -> Result<(), RunError> {
        let info = &self.info;
        if info.os_type.as_deref() != Some("linux") {
            return Err(unfit("it does not run Linux containers"));
        }
        let limits = [
            ("memory", info.memory_limit),
            ("swap", info.swap_limit),
            ("CPU", info.cpu_cfs_quota),
            ("process", info.pids_limit),
        ];
        if let Some((limit, _)) = limits
            .iter()
            .find(|(_, supported)| *supported != Some(true))
        {
            return Err(unfit(&format!(
                "it has no cgroup controller for a {limit} limit"
            )));
        }
        let is_default = |option: &String| {
            matches!(
                &**option,
                "name=seccomp,profile=default" | "name=seccomp,profile=builtin"
            )
        };
        if !info.security_options.iter().flatten().any(is_default) {
            return Err(unfit("it does not apply the default seccomp profile"));
        }
        match self
            .chosen_runtime
            .as_deref()
            .filter(|runtime| !self.runtimes().contains(runtime))
        {
            Some(runtime) => Err(RunError::new(
                Reason::BackendUnavailable,
                format!(
                    "The engine has no runtime {}. It has {}.",
                    quoted(runtime),
                    Vec::from_iter(self.runtimes()).join(", ")
                ),
                "Install it and name it under runtimes in the engine's daemon.json, or choose one of those.",
            )),
            None => Ok(()),
        }
    }

    /// For requests whose headers come only after all the work is done. The caller keeps a deadline of its own.
    pub(super) fn patient(&self) -> Docker {
        self.docker.clone().with_timeout(Duration::from_secs(3600))
    }
}

fn unreachable(url: &str, why: &str) -> RunError {
    let ignored_variable = match std::env::var_os("DOCKER_HOST") {
        Some(_) => " DOCKER_HOST is set, but holdout does not follow it.",
        None => "",
    };
    RunError::new(
        Reason::BackendUnavailable,
        format!(
            "The Docker engine at {} cannot be reached: {why}.",
            quoted(url)
        ),
        format!(
            "Start Docker and check that this user may use it, or name another engine with --engine (a rootless \
                 one listens at unix://$XDG_RUNTIME_DIR/docker.sock).{ignored_variable}"
        ),
    )
}

/// The newest version that both sides know, or the engine's oldest where it has dropped all of ours.
fn api_version(engine: &SystemVersion) -> Result<(usize, usize), RunError> {
    let parse = |version: &Option<String>| {
        let (major, minor) = version.as_deref()?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    let newest = parse(&engine.api_version)
        .filter(|&newest| newest >= OLDEST_API)
        .ok_or_else(|| {
            RunError::new(
                Reason::BackendUnavailable,
                format!(
                    "The engine speaks API version {}.",
                    quoted(engine.api_version.as_deref().unwrap_or_default())
                ),
                "holdout needs 1.40 (Docker 19.03) or newer. Upgrade the engine.",
            )
        })?;
    let ours = (
        API_DEFAULT_VERSION.major_version,
        API_DEFAULT_VERSION.minor_version,
    );
    Ok(newest
        .min(ours)
        .max(parse(&engine.min_api_version).unwrap_or(OLDEST_API)))
}

pub(super) fn unfit(why: &str) -> RunError {
    RunError::new(
        Reason::BackendUnavailable,
        format!("The engine cannot enforce the sandbox: {why}."),
        "Use a Linux engine with seccomp and the memory, swap, cpu and pids controllers. A rootless engine needs \
         cgroup v2, with those controllers delegated to its user.",
    )
}

pub(super) fn status(error: &Error) -> Option<u16> {
    if let Error::DockerResponseServerError { status_code, .. } = error {
        Some(*status_code)
    } else {
        None
    }
}
