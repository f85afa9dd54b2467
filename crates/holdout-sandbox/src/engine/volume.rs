//! A volume of the engine, which holds one tree for the containers that run it.

use std::collections::HashMap;

use bollard::models::VolumeCreateRequest;

/// The name of a volume. Unlike a container, a volume stays until the run's clean-up.
#[derive(Clone)]
pub struct Volume {
    pub(super) name: String,
}

/// Where a volume keeps its files.
#[derive(Clone, Copy)]
pub(super) enum Storage {
    Disk,
    /// A tmpfs, which is filled from outside.
    Memory {
        size_mib: i64,
    },
    /// A tmpfs in which the containers' user may make files.
    SharedMemory {
        size_mib: i64,
    },
}

impl Volume {
    /// Gives the request that creates this volume.
    pub(super) fn create_request(
        &self,
        storage: Storage,
        labels: HashMap<String, String>,
    ) -> VolumeCreateRequest {
        VolumeCreateRequest {
            name: Some(self.name.clone()),
            driver: Some("local".to_owned()),
            driver_opts: match storage {
                Storage::Disk => None,
                Storage::Memory { size_mib } => Some(tmpfs_options(size_mib, "755")),
                Storage::SharedMemory { size_mib } => Some(tmpfs_options(size_mib, "1777")),
            },
            labels: Some(labels),
            ..VolumeCreateRequest::default()
        }
    }
}

fn tmpfs_options(size_mib: i64, mode: &str) -> HashMap<String, String> {
    let mount_options = format!("size={size_mib}m,nr_inodes=1000000,mode={mode},nosuid,nodev");
    HashMap::from([
        ("type".to_owned(), "tmpfs".to_owned()),
        ("device".to_owned(), "tmpfs".to_owned()),
        ("o".to_owned(), mount_options),
    ])
}
