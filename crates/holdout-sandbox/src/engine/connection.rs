//! Connects to the Docker engine, and checks that it can enforce the lock-down.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bollard::errors::Error;
use bollard::models::{SystemInfo, SystemVersion};
use bollard::{API_DEFAULT_VERSION, Docker};
use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::proof::EngineFacts;
use holdout_protocol::text::quoted;
use http::{HeaderMap, HeaderValue, Uri};
use tokio::time::timeout;

use super::retries::Retries;

const STANDARD_SOCKET: &str = "unix:///var/run/docker.sock";
/// Where Docker Desktop and Rancher Desktop listen on a Mac, below the home folder, if they may not
/// make the standard socket.
const MAC_SOCKETS: [&str; 2] = [".docker/run/docker.sock", ".rd/docker.sock"];
/// The first release of Docker in which a container can ask for the default seccomp profile.
const FIRST_WITH_BUILTIN_SECCOMP: u32 = 23;
/// The API version of Docker 19.03.
const OLDEST_API: ApiVersion = ApiVersion {
    major: 1,
    minor: 40,
};
const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);
/// The longest that the engine may take to say its version and describe itself.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);

/// Which engine to use, and how.
#[derive(Clone, Default)]
pub struct EngineChoice {
    /// The engine's address, in place of the standard socket. `DOCKER_HOST` is not followed,
    /// because a variable left in a shell must not redirect hidden cases.
    pub url: Option<String>,
    /// A container runtime, such as `runsc`, in place of the engine's default.
    pub runtime: Option<String>,
    /// How long the engine may stay silent on a request.
    pub patience: Option<Duration>,
}

/// A connection to the engine, with what the engine said about itself.
#[derive(Clone)]
pub struct Engine {
    pub(super) docker: Docker,
    pub(super) cpus: usize,
    pub(super) patience: Duration,
    /// Whether the engine is reached through a socket file, and so most likely runs on this
    /// machine.
    pub(super) is_local: bool,
    is_podman: bool,
    chosen_runtime: Option<String>,
    info: Arc<SystemInfo>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ApiVersion {
    major: usize,
    minor: usize,
}

impl Engine {
    /// Connects to the engine, and tries again after any kind of failure.
    pub async fn connect(choice: &EngineChoice) -> Result<Self, RunError> {
        let mut retries = Retries::default();
        loop {
            let connected = Self::connect_once(choice).await;
            if connected.is_ok() || !retries.wait_for_another().await {
                return connected;
            }
        }
    }

    /// Refuses an engine that cannot enforce the lock-down. One that lacks a cgroup controller
    /// would start containers anyway, without the limit.
    pub fn check_lock_down(&self) -> Result<(), RunError> {
        if self.is_podman {
            return Err(RunError::new(
                Reason::BackendUnavailable,
                "The engine is Podman, which holdout does not support. It reports a container's \
                 settings in its own way, so the sandbox cannot be confirmed.",
                "Use a Docker engine, and name it with --engine if it is not at the standard socket.",
            ));
        }
        let info = &self.info;
        if info.os_type.as_deref() != Some("linux") {
            return Err(cannot_enforce("it does not run Linux containers"));
        }
        for (limit, is_supported) in [
            ("memory", info.memory_limit),
            ("swap", info.swap_limit),
            ("CPU", info.cpu_cfs_quota),
            ("process", info.pids_limit),
        ] {
            if is_supported != Some(true) {
                let why = format!("it has no cgroup controller for a {limit} limit");
                return Err(cannot_enforce(&why));
            }
        }
        if !self.has_default_seccomp() && !self.can_override_seccomp() {
            return Err(RunError::new(
                Reason::BackendUnavailable,
                "The engine cannot enforce the sandbox: it does not apply the default seccomp profile.",
                "Upgrade to Docker 23 or newer, on a kernel with seccomp. Or take seccomp-profile \
                 out of the engine's daemon.json.",
            ));
        }
        self.check_chosen_runtime()
    }

    pub fn cpus(&self) -> usize {
        self.cpus
    }

    /// Gives how long the engine may stay silent on a request.
    pub fn patience(&self) -> Duration {
        self.patience
    }

    /// Gives what a sandbox proof records about the engine.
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

    /// Gives the names of all the container runtimes that the engine has.
    pub fn runtimes(&self) -> BTreeSet<&str> {
        self.info
            .runtimes
            .iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect()
    }

    /// Gives the container runtime that this run's containers get.
    pub(super) fn runtime(&self) -> Option<String> {
        self.chosen_runtime
            .clone()
            .or(self.info.default_runtime.clone())
    }

    /// Runs a request within the engine's patience. The client's own timeout is not enough, because
    /// it does not cover the response's body.
    pub(super) async fn request<T>(
        &self,
        request: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        timeout(self.patience, request)
            .await
            .unwrap_or(Err(Error::RequestTimeoutError))
    }

    /// Gives a client for requests whose headers come only after all the work is done. The caller
    /// must keep a deadline of its own.
    pub(super) fn slow_request_client(&self) -> Docker {
        self.docker.clone().with_timeout(Duration::from_secs(3600))
    }

    async fn connect_once(choice: &EngineChoice) -> Result<Self, RunError> {
        let url = &choice.url.clone().unwrap_or_else(default_socket);
        let patience = choice.patience.unwrap_or(DEFAULT_PATIENCE);
        let docker = client(url, patience)?;
        let (docker, version, info) =
            timeout(patience.min(HANDSHAKE_TIMEOUT), handshake(docker, url))
                .await
                .map_err(|_| cannot_reach(url, "it did not answer in time"))??;

        let cpus = info.ncpu.and_then(|cpus| usize::try_from(cpus).ok());
        Ok(Self {
            docker,
            cpus: cpus.unwrap_or(1).max(1),
            patience,
            is_local: url.starts_with("unix:") || url.starts_with('/'),
            is_podman: version
                .components
                .iter()
                .flatten()
                .any(|it| it.name.starts_with("Podman")),
            chosen_runtime: choice.runtime.clone(),
            info: Arc::new(info),
        })
    }

    /// Gives the option that replaces the engine's own seccomp profile by the default one, if it
    /// has another. Docker Desktop and Rancher Desktop do.
    pub(super) fn seccomp_override(&self) -> Option<String> {
        (!self.has_default_seccomp()).then(|| "seccomp=builtin".to_owned())
    }

    fn can_override_seccomp(&self) -> bool {
        let version = self.info.server_version.as_deref().unwrap_or_default();
        let major = version.split('.').next().and_then(|it| it.parse().ok());
        let mut options = self.info.security_options.iter().flatten();
        major >= Some(FIRST_WITH_BUILTIN_SECCOMP)
            && options.any(|it| it.starts_with("name=seccomp"))
    }

    fn has_default_seccomp(&self) -> bool {
        self.info.security_options.iter().flatten().any(|option| {
            option == "name=seccomp,profile=default" || option == "name=seccomp,profile=builtin"
        })
    }

    fn check_chosen_runtime(&self) -> Result<(), RunError> {
        let Some(chosen) = self.chosen_runtime.as_deref() else {
            return Ok(());
        };
        let runtimes = self.runtimes();
        if runtimes.contains(chosen) {
            return Ok(());
        }
        Err(RunError::new(
            Reason::BackendUnavailable,
            format!(
                "The engine has no runtime {}. It has {}.",
                quoted(chosen),
                Vec::from_iter(runtimes).join(", ")
            ),
            "Install it and name it under runtimes in the engine's daemon.json, or choose one of \
             those.",
        ))
    }
}

/// Gives the error for an engine that cannot enforce the lock-down.
pub(super) fn cannot_enforce(why: &str) -> RunError {
    RunError::new(
        Reason::BackendUnavailable,
        format!("The engine cannot enforce the sandbox: {why}."),
        "Use a Linux engine with seccomp and the memory, swap, cpu and pids controllers. A \
         rootless engine needs cgroup v2, with those controllers delegated to its user.",
    )
}

/// Gives the HTTP status with which the engine refused a request, if it did.
pub(super) fn status(error: &Error) -> Option<u16> {
    match error {
        Error::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

fn default_socket() -> String {
    let is_needed = cfg!(target_os = "macos") && !Path::new("/var/run/docker.sock").exists();
    let home = std::env::home_dir().filter(|_| is_needed);
    let mut sockets = home
        .iter()
        .flat_map(|home| MAC_SOCKETS.map(|it| home.join(it)));
    match sockets.find(|it| it.exists()) {
        Some(socket) => format!("unix://{}", socket.display()),
        None => STANDARD_SOCKET.to_owned(),
    }
}

/// Makes a client for an address, without sending anything yet.
fn client(url: &str, patience: Duration) -> Result<Docker, RunError> {
    let seconds = patience.as_secs();
    let docker = match url.split_once("://") {
        Some(("unix", path)) => Docker::connect_with_unix(path, seconds, API_DEFAULT_VERSION),
        None if url.starts_with('/') => {
            Docker::connect_with_unix(url, seconds, API_DEFAULT_VERSION)
        }
        Some(("tcp" | "http", _)) => Docker::connect_with_http(url, seconds, API_DEFAULT_VERSION),
        _ => {
            let why = "an address is unix:///PATH, or tcp://HOST:PORT without TLS";
            return Err(cannot_reach(url, why));
        }
    };
    docker.map_err(|error| cannot_reach(url, &with_sources(&error)))
}

/// Agrees on an API version. Gives a client that uses it, and the engine's description of itself.
async fn handshake(
    docker: Docker,
    url: &str,
) -> Result<(Docker, SystemVersion, SystemInfo), RunError> {
    let failed = |error: Error| cannot_reach(url, &with_sources(&error));
    let of_engine = docker.version().await.map_err(failed)?;
    let version = common_api_version(&of_engine)?;
    // bollard sends no version, so a newer engine would answer in a dialect that it cannot read.
    let docker = docker.with_request_modifier(move |mut request| {
        if let Some(uri) = version.prefix_to(request.uri()) {
            *request.uri_mut() = uri;
        }
        make_login_url_safe(request.headers_mut());
        request
    });
    let info = docker.info().await.map_err(failed)?;
    Ok((docker, of_engine, info))
}

/// bollard sends a registry's login in standard base64. The engine reads the URL-safe kind, and
/// pulls anonymously if that fails.
fn make_login_url_safe(headers: &mut HeaderMap) {
    if let Some(header) = headers.get_mut("x-registry-auth")
        && let Ok(text) = header.to_str()
        && let Ok(url_safe) = HeaderValue::try_from(text.replace('+', "-").replace('/', "_"))
    {
        *header = url_safe;
    }
}

/// Chooses the newest API version that both sides know, or the engine's oldest if it has dropped
/// all of ours.
fn common_api_version(engine: &SystemVersion) -> Result<ApiVersion, RunError> {
    let newest_text = engine.api_version.as_deref().unwrap_or_default();
    let newest = match ApiVersion::parse(newest_text) {
        Some(newest) if newest >= OLDEST_API => newest,
        _ => {
            return Err(RunError::new(
                Reason::BackendUnavailable,
                format!("The engine speaks API version {}.", quoted(newest_text)),
                "holdout needs 1.40 (Docker 19.03) or newer. Upgrade the engine.",
            ));
        }
    };
    let oldest_text = engine.min_api_version.as_deref().unwrap_or_default();
    let oldest = ApiVersion::parse(oldest_text).unwrap_or(OLDEST_API);
    let ours = ApiVersion {
        major: API_DEFAULT_VERSION.major_version,
        minor: API_DEFAULT_VERSION.minor_version,
    };
    Ok(newest.min(ours).max(oldest))
}

impl ApiVersion {
    fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self {
            major: major.parse().ok()?,
            minor: minor.parse().ok()?,
        })
    }

    /// Puts this version at the start of a request's path, as in `/v1.40/info`.
    fn prefix_to(self, uri: &Uri) -> Option<Uri> {
        let Self { major, minor } = self;
        let mut parts = uri.clone().into_parts();
        let path = parts
            .path_and_query
            .as_ref()
            .map_or("/", |path| path.as_str());
        parts.path_and_query = format!("/v{major}.{minor}{path}").parse().ok();
        Uri::from_parts(parts).ok()
    }
}

fn cannot_reach(url: &str, why: &str) -> RunError {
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
            "Start Docker and check that this user may use it, or name another engine with \
             --engine (a rootless one listens at \
             unix://$XDG_RUNTIME_DIR/docker.sock).{ignored_variable}"
        ),
    )
}
