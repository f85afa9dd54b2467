//! The whole lock-down, in one place.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, Mount, MountType,
    MountVolumeOptions, ResourcesUlimits,
};
use holdout_protocol::question::{SNAPSHOT, WORKSPACE};
use holdout_protocol::setting::Limits;

use super::Volume;
use super::connection::Engine;
use super::image::Image;

/// The user and group `nobody`.
pub const USER_ID: u64 = 65534;

pub struct Profile<'a> {
    pub image: &'a Image,
    pub command: Vec<String>,
    pub env: Vec<(String, String)>,
    pub limits: Limits,
    pub workspace: &'a Volume,
    /// A build or a suite may write to its tree, and a case never.
    pub writable: bool,
    /// Whether its workspace is a folder in its own memory, into which its worker copies the tree.
    pub has_own_copy: bool,
    /// Having the name `localhost` takes the engine's network set-up, which is a third of a container's cost.
    pub knows_localhost: bool,
    /// For a container that cannot tell when holdout has died: after this long, nobody is waiting for it.
    pub lifetime: Option<Duration>,
}

impl Profile<'_> {
    /// Every `NAME=VALUE` of the container: the image's, but for those that the profile sets.
    pub fn variables(&self) -> BTreeSet<String> {
        let is_set = |variable: &&String| {
            self.env
                .iter()
                .any(|(name, _)| variable.split('=').next() == Some(name))
        };
        let kept = self
            .image
            .env
            .iter()
            .filter(|variable| !is_set(variable))
            .cloned();
        kept.chain(
            self.env
                .iter()
                .map(|(name, value)| format!("{name}={value}")),
        )
        .collect()
    }

    pub(super) fn body(&self, engine: &Engine) -> ContainerCreateBody {
        let Limits {
            memory_mib,
            cpus,
            pids,
            tmp_mib,
        } = self.limits;
        let cpus = cpus.min(engine.cpus as f64);
        let limit = |name: &str, most| ResourcesUlimits {
            name: Some(name.to_owned()),
            soft: Some(most),
            hard: Some(most),
        };
        // No process can use this much within the lifetime, so only one that has outlived it is ended.
        let cpu_time = self
            .lifetime
            .map(|lifetime| limit("cpu", (lifetime.as_secs_f64() * cpus) as i64 + 10));
        let in_memory = |owner: &str| format!("rw,exec,nosuid,nodev,{owner},size={tmp_mib}m");
        let mut tmpfs = HashMap::from([("/tmp".to_owned(), in_memory("mode=1777"))]);
        if self.has_own_copy {
            tmpfs.insert(
                WORKSPACE.to_owned(),
                in_memory(&format!("mode=755,uid={USER_ID},gid={USER_ID}")),
            );
        }
        let tree_folder = if self.has_own_copy {
            SNAPSHOT
        } else {
            WORKSPACE
        };
        let host_config = HostConfig {
            network_mode: Some("none".to_owned()),
            ipc_mode: Some("private".to_owned()),
            readonly_rootfs: Some(true),
            mounts: Some(vec![mount(self.workspace, tree_folder, self.writable)]),
            tmpfs: Some(tmpfs),
            cap_drop: Some(vec!["ALL".to_owned()]),
            security_opt: Some(vec!["no-new-privileges".to_owned()]),
            memory: Some(memory_mib << 20),
            // This is memory and swap together.
            memory_swap: Some(memory_mib << 20),
            nano_cpus: Some((cpus * 1e9) as i64),
            pids_limit: Some(pids),
            // A core dump would put hidden inputs on the host's disk.
            ulimits: Some([limit("core", 0)].into_iter().chain(cpu_time).collect()),
            runtime: engine.runtime(),
            log_config: Some(HostConfigLogConfig {
                typ: Some("none".to_owned()),
                config: None,
            }),
            init: Some(false),
            ..HostConfig::default()
        };
        ContainerCreateBody {
            image: Some(self.image.id.clone()),
            entrypoint: Some(self.command.clone()),
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".to_owned()]),
                ..HealthConfig::default()
            }),
            user: Some(format!("{USER_ID}:{USER_ID}")),
            hostname: Some("holdout".to_owned()),
            working_dir: Some(WORKSPACE.to_owned()),
            env: Some(
                self.env
                    .iter()
                    .map(|(name, value)| format!("{name}={value}"))
                    .collect(),
            ),
            network_disabled: Some(!self.knows_localhost),
            attach_stdin: Some(true),
            open_stdin: Some(true),
            // If holdout dies, the container's input ends, and its worker with it.
            stdin_once: Some(true),
            host_config: Some(host_config),
            ..ContainerCreateBody::default()
        }
    }
}

/// Its root is writable because the engine unpacks only into such a one. It has no program that could start.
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
        // Otherwise the engine fills an empty volume with the image's own files at that path.
        volume_options: Some(MountVolumeOptions {
            no_copy: Some(true),
            ..MountVolumeOptions::default()
        }),
        ..Mount::default()
    }
}
