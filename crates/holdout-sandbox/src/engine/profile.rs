//! The whole lock-down of a container, in one place.
//!
//! # Who is trusted with what
//!
//! **The host**, which is the holdout process, is trusted with everything: the plan, the expected
//! values and the verdict. It never runs the candidate's code itself.
//!
//! **The engine and its kernel** are trusted to keep a container in, and to report how it ended.
//! Every question passes through them. They are not trusted to have done what was asked, because an
//! engine that is set up wrongly, or a proxy in front of it, can drop a setting without an error.
//! So `confirm.rs` reads the settings back before a container starts, and the canaries look at the
//! same lock-down from inside.
//!
//! **The image** is trusted to supply the programs, because it is pinned by its digest. It has no
//! say in the lock-down: its entry point, user and health check are overridden, and an image that
//! declares volumes is refused.
//!
//! **A container** is trusted with nothing but its own tree and the questions that it is asked.
//! Everything in it counts as the candidate, holdout's own worker included, since the candidate's
//! code can take that over. It never gets an expected value. The host believes its own clock and
//! the engine's reports, and treats whatever a container says as a claim to check.
//!
//! **The test container of a split run** is the one exception. It holds only trusted files, and the
//! host believes how it says that each test ended. It has the same lock-down as any other, because
//! it reads what the candidate's code sends.
//!
//! **A side container**, such as a service's database, has the same lock-down with a user of its
//! own. It shares the service's network, which has only `lo`, and each volume that its image
//! declares becomes a folder in memory. The service can do anything to it, so it counts as the
//! candidate too.
//!
//! So a container has no network, no folder or variable of the host's, no privilege, and a limit on
//! memory, processors, processes and the space that it can write to. What it is asked may be a
//! hidden case, so it leaves no log and no core dump behind.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, Mount, MountType,
    MountVolumeOptions, ResourcesUlimits,
};
use holdout_protocol::question::{SNAPSHOT, WORKSPACE};
use holdout_protocol::setting::Limits;

use super::connection::Engine;
use super::image::Image;
use super::volume::Volume;

/// The ID of the user and the group `nobody`.
pub const USER_ID: u64 = 65534;

/// The folder in which the containers of a pod find the volume that they share.
pub(crate) const SHARED: &str = "/shared";

/// The folder in which a service's container finds the native worker.
pub(crate) const NATIVE_WORKER: &str = "/holdout";

/// All that can differ between two locked-down containers. The rest is fixed in this file.
#[derive(Clone)]
pub struct Profile<'a> {
    pub image: &'a Image,
    pub command: Vec<String>,
    /// The variables to set, on top of the image's.
    pub env: Vec<(String, String)>,
    pub limits: Limits,
    /// The volume that holds the tree.
    pub workspace: &'a Volume,
    /// Whether the container may write to that volume. A build or a suite may, and a case never.
    pub writable: bool,
    /// Whether the workspace is a folder in the container's own memory, into which its worker
    /// copies the tree. The volume is then mounted at [`SNAPSHOT`].
    pub has_own_copy: bool,
    /// The volume that the containers of a pod share, at [`SHARED`].
    pub shared: Option<&'a Volume>,
    pub dependencies: Option<&'a DependencyMount>,
    /// The volume that holds the native worker, which is mounted read-only at [`NATIVE_WORKER`].
    pub native_worker: Option<&'a Volume>,
    pub side: Option<SideProfile>,
    /// Whether the name `localhost` resolves. That takes the engine's network set-up, which is a
    /// third of a container's cost.
    pub knows_localhost: bool,
    /// The time after which nobody waits for the container. One that cannot tell when holdout has
    /// died needs this, and gets a limit on processor time from it.
    pub lifetime: Option<Duration>,
}

/// What sets a side container apart.
#[derive(Clone)]
pub struct SideProfile {
    user: u64,
    /// The folders in memory that it has besides `/tmp`. They belong to its user.
    pub(crate) folders: BTreeSet<String>,
    /// The ID of the container whose network it joins. Its pod fills that in.
    pub(super) network_of: Option<String>,
}

impl SideProfile {
    pub(crate) fn new(user: u64, folders: Vec<String>) -> Self {
        let folders = folders.iter().map(|folder| folder.trim_end_matches('/'));
        Self {
            user,
            folders: folders
                .filter(|it| *it != "/tmp")
                .map(str::to_owned)
                .collect(),
            network_of: None,
        }
    }
}

/// A volume of installed packages.
#[derive(Clone)]
pub struct DependencyMount {
    pub(crate) volume: Volume,
    pub(crate) folder: &'static str,
    /// Only the container that installs the packages may write. So trees can share the volume.
    pub(crate) is_writable: bool,
}

impl Profile<'_> {
    /// Gives every `NAME=VALUE` that the container should have: the profile's, and those of the
    /// image that the profile does not override.
    pub(crate) fn variables(&self) -> BTreeSet<String> {
        let mut variables: BTreeSet<_> = self.own_variables().collect();
        for variable in &self.image.env {
            let name = variable.split('=').next().unwrap_or_default();
            let is_overridden = self.env.iter().any(|(own_name, _)| own_name == name);
            if !is_overridden {
                variables.insert(variable.clone());
            }
        }
        variables
    }

    /// Gives the ID of the container's user and group.
    pub(crate) fn user(&self) -> u64 {
        self.side.as_ref().map_or(USER_ID, |side| side.user)
    }

    /// Lists the folders in memory, which are all that a container for cases can write to.
    pub(crate) fn writable_folders(&self) -> Vec<String> {
        let declared = self.folders_in_memory().into_keys();
        declared.chain(["/dev/shm".to_owned()]).collect()
    }

    /// Gives the request that creates the container.
    pub(super) fn body(&self, engine: &Engine) -> ContainerCreateBody {
        let user = self.user();
        ContainerCreateBody {
            image: Some(self.image.id.clone()),
            entrypoint: Some(self.command.clone()),
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".to_owned()]),
                ..HealthConfig::default()
            }),
            user: Some(format!("{user}:{user}")),
            // A side container gets its host name with the network that it joins.
            hostname: self.side.is_none().then(|| "holdout".to_owned()),
            working_dir: Some(WORKSPACE.to_owned()),
            env: Some(self.own_variables().collect()),
            network_disabled: Some(!self.knows_localhost),
            attach_stdin: Some(true),
            open_stdin: Some(true),
            // If holdout dies, the container's input ends, and its worker with it.
            stdin_once: Some(true),
            host_config: Some(self.host_config(engine)),
            ..ContainerCreateBody::default()
        }
    }

    fn host_config(&self, engine: &Engine) -> HostConfig {
        let cpus = self.limits.cpus.min(engine.cpus as f64);
        let memory_bytes = self.limits.memory_mib << 20;
        let tree_folder = if self.has_own_copy {
            SNAPSHOT
        } else {
            WORKSPACE
        };
        let mut mounts = vec![mount(self.workspace, tree_folder, self.writable)];
        mounts.extend(self.shared.map(|volume| mount(volume, SHARED, true)));
        mounts.extend(
            self.native_worker
                .map(|volume| mount(volume, NATIVE_WORKER, false)),
        );
        if let Some(packages) = self.dependencies {
            mounts.push(mount(
                &packages.volume,
                packages.folder,
                packages.is_writable,
            ));
        }
        let network_mode = match self.side.as_ref().and_then(|side| side.network_of.as_ref()) {
            Some(id) => format!("container:{id}"),
            None => "none".to_owned(),
        };
        let mut security_options = vec!["no-new-privileges".to_owned()];
        security_options.extend(engine.seccomp_override());
        HostConfig {
            network_mode: Some(network_mode),
            ipc_mode: Some("private".to_owned()),
            readonly_rootfs: Some(true),
            mounts: Some(mounts),
            tmpfs: Some(self.folders_in_memory()),
            cap_drop: Some(vec!["ALL".to_owned()]),
            security_opt: Some(security_options),
            memory: Some(memory_bytes),
            // This limit is for memory and swap together, so it leaves no swap.
            memory_swap: Some(memory_bytes),
            nano_cpus: Some((cpus * 1e9) as i64),
            pids_limit: Some(self.limits.pids),
            ulimits: Some(self.ulimits(cpus)),
            runtime: engine.runtime(),
            log_config: Some(HostConfigLogConfig {
                typ: Some("none".to_owned()),
                config: None,
            }),
            init: Some(false),
            ..HostConfig::default()
        }
    }

    /// Gives the mount options of each tmpfs, by its folder.
    fn folders_in_memory(&self) -> HashMap<String, String> {
        let size_mib = self.limits.tmp_mib;
        let options = |access: &str| format!("rw,exec,nosuid,nodev,{access},size={size_mib}m");
        let mut folders = HashMap::from([("/tmp".to_owned(), options("mode=1777"))]);
        if self.has_own_copy {
            let owned_by_user = format!("mode=755,uid={USER_ID},gid={USER_ID}");
            folders.insert(WORKSPACE.to_owned(), options(&owned_by_user));
        }
        if let Some(SideProfile {
            user, folders: own, ..
        }) = &self.side
        {
            let owned_by_user = options(&format!("mode=700,uid={user},gid={user}"));
            folders.extend(own.iter().map(|it| (it.clone(), owned_by_user.clone())));
        }
        folders
    }

    fn ulimits(&self, cpus: f64) -> Vec<ResourcesUlimits> {
        // A core dump would put hidden inputs on the host's disk.
        let mut ulimits = vec![ulimit("core", 0)];
        if let Some(lifetime) = self.lifetime {
            // No process can use this much processor time within the lifetime, so the limit ends
            // only one that has outlived it.
            let cpu_seconds = (lifetime.as_secs_f64() * cpus) as i64 + 10;
            ulimits.push(ulimit("cpu", cpu_seconds));
        }
        ulimits
    }

    fn own_variables(&self) -> impl Iterator<Item = String> {
        self.env
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
    }
}

/// Gives the request that creates a copy container, through which files enter and leave a volume.
///
/// Its root is writable, because the engine unpacks archives only into such a container. It needs
/// no lock-down, because its program cannot exist, and so nothing can run in it.
pub(super) fn copy_container(image: &Image, volume: &Volume) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.id.clone()),
        entrypoint: Some(vec!["/dev/null/never-started".to_owned()]),
        network_disabled: Some(true),
        host_config: Some(HostConfig {
            network_mode: Some("none".to_owned()),
            mounts: Some(vec![mount(volume, WORKSPACE, true)]),
            ..HostConfig::default()
        }),
        ..ContainerCreateBody::default()
    }
}

fn mount(volume: &Volume, folder: &str, writable: bool) -> Mount {
    Mount {
        typ: Some(MountType::VOLUME),
        source: Some(volume.name.clone()),
        target: Some(folder.to_owned()),
        read_only: Some(!writable),
        // Without `no_copy`, the engine fills an empty volume with the image's own files at that
        // path.
        volume_options: Some(MountVolumeOptions {
            no_copy: Some(true),
            ..MountVolumeOptions::default()
        }),
        ..Mount::default()
    }
}

fn ulimit(name: &str, limit: i64) -> ResourcesUlimits {
    ResourcesUlimits {
        name: Some(name.to_owned()),
        soft: Some(limit),
        hard: Some(limit),
    }
}
