//! A volume of the engine, which holds one tree for the containers that run it.

use std::collections::HashMap;

use bollard::models::VolumeCreateRequest;

/// The name of a volume. Unlike a container, a volume stays until the run's clean-up.
#[derive(Clone)]
pub struct Volume {
    pub(super) name: String,
}

impl Volume {
    /// Gives the request that creates this volume: a tmpfs if it has a size, and otherwise a folder
    /// on the engine's disk.
    pub(super) fn create_request(
        &self,
        size_mib: Option<i64>,
        labels: HashMap<String, String>,
    ) -> VolumeCreateRequest {
        VolumeCreateRequest {
            name: Some(self.name.clone()),
            driver: Some("local".to_owned()),
            driver_opts: size_mib.map(tmpfs_options),
            labels: Some(labels),
            ..VolumeCreateRequest::default()
        }
    }
}

fn tmpfs_options(size_mib: i64) -> HashMap<String, String> {
    let mount_options = format!("size={size_mib}m,nr_inodes=1000000,mode=755,nosuid,nodev");
    HashMap::from([
        ("type".to_owned(), "tmpfs".to_owned()),
        ("device".to_owned(), "tmpfs".to_owned()),
        ("o".to_owned(), mount_options),
    ])
}
