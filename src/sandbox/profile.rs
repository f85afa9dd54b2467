//! The whole lock-down, in one place.

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, Mount, MountType, MountVolumeOptions,
    ResourcesUlimits,
};

use super::{Image, Volume};
use crate::question::{Limits, WORKSPACE};

/// The user and group `nobody`.
pub(crate) const USER_ID: u64 = 65534;

pub(crate) struct Profile<'a> {
    pub(crate) image: &'a Image,
    pub(crate) command: Vec<String>,
    pub(crate) env: &'a [(String, String)],
    pub(crate) limits: Limits,
    pub(crate) workspace: &'a Volume,
    /// Only a build may write to its tree.
    pub(crate) writable: bool,
    /// Having the name `localhost` takes the engine's network set-up, which is a third of a container's cost.
    pub(crate) knows_localhost: bool,
}

impl Profile<'_> {
    pub(super) fn body(&self, engine_cpus: usize) -> ContainerCreateBody {
        let Limits { memory_mib, cpus, pids, tmp_mib } = self.limits;
        let host_config = HostConfig {
            network_mode: Some("none".to_owned()),
            ipc_mode: Some("private".to_owned()),
            readonly_rootfs: Some(true),
            mounts: Some(vec![mount(self.workspace, self.writable)]),
            tmpfs: Some([("/tmp".to_owned(), format!("rw,exec,nosuid,nodev,mode=1777,size={tmp_mib}m"))].into()),
            cap_drop: Some(vec!["ALL".to_owned()]),
            security_opt: Some(vec!["no-new-privileges".to_owned()]),
            memory: Some(memory_mib << 20),
            // This is memory and swap together.
            memory_swap: Some(memory_mib << 20),
            nano_cpus: Some((cpus.min(engine_cpus as f64) * 1e9) as i64),
            pids_limit: Some(pids),
            // A core dump would put hidden inputs on the host's disk.
            ulimits: Some(vec![ResourcesUlimits { name: Some("core".to_owned()), soft: Some(0), hard: Some(0) }]),
            log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
            init: Some(false),
            ..HostConfig::default()
        };
        ContainerCreateBody {
            image: Some(self.image.id.clone()),
            entrypoint: Some(self.command.clone()),
            healthcheck: Some(HealthConfig { test: Some(vec!["NONE".to_owned()]), ..HealthConfig::default() }),
            user: Some(format!("{USER_ID}:{USER_ID}")),
            hostname: Some("holdout".to_owned()),
            working_dir: Some(WORKSPACE.to_owned()),
            env: Some(self.env.iter().map(|(name, value)| format!("{name}={value}")).collect()),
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
pub(super) fn hatch(image: &Image, volume: &Volume) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.id.clone()),
        entrypoint: Some(vec!["/dev/null/never-started".to_owned()]),
        network_disabled: Some(true),
        host_config: Some(HostConfig {
            network_mode: Some("none".to_owned()),
            mounts: Some(vec![mount(volume, true)]),
            ..HostConfig::default()
        }),
        ..ContainerCreateBody::default()
    }
}

fn mount(volume: &Volume, writable: bool) -> Mount {
    Mount {
        typ: Some(MountType::VOLUME),
        source: Some(volume.name.clone()),
        target: Some(WORKSPACE.to_owned()),
        read_only: Some(!writable),
        // Otherwise the engine fills an empty volume with the image's own files at that path.
        volume_options: Some(MountVolumeOptions { no_copy: Some(true), ..MountVolumeOptions::default() }),
        ..Mount::default()
    }
}
