//! Says which mounts a locked-down container may have. Any other could be a socket or a folder of
//! the host's.

use holdout_protocol::question::WORKSPACE;

use crate::engine::{NATIVE_WORKER, Profile, SHARED};

/// The mounts that only some containers have.
pub(super) struct ExtraMounts {
    /// The folders at which a whole tmpfs is mounted.
    pub(super) in_memory: Vec<String>,
    pub(super) has_native_worker: bool,
}

impl ExtraMounts {
    pub(super) fn of(profile: &Profile<'_>) -> Self {
        let shared = profile.shared.map(|_| SHARED.to_owned());
        let of_side = profile.side.iter().flat_map(|side| side.folders.clone());
        Self {
            in_memory: of_side.chain(shared).collect(),
            has_native_worker: profile.native_worker.is_some(),
        }
    }

    /// Gives the declared folder that a mount is, if it is one of these.
    pub(super) fn folder_of(&self, mount: &Mount<'_>) -> Option<&str> {
        if mount.mount_point == NATIVE_WORKER {
            return (self.has_native_worker && mount.is_read_only).then_some(NATIVE_WORKER);
        }
        // In most images, /var/run is a link to /run.
        let is_at = |folder: &&String| {
            let is_through_link =
                folder.starts_with("/var/run/") && folder[4..] == *mount.mount_point;
            *folder == mount.mount_point || is_through_link
        };
        let is_whole_tmpfs = mount.file_system == "tmpfs" && mount.root == "/";
        let folder = self.in_memory.iter().find(is_at)?;
        is_whole_tmpfs.then_some(folder)
    }
}

/// One line of `/proc/self/mountinfo`.
pub(super) struct Mount<'a> {
    pub(super) mount_point: &'a str,
    /// The type of the file system, such as `tmpfs`.
    file_system: &'a str,
    /// The folder of that file system which the mount shows. For a piece of one of the host's file
    /// systems, it is not `/`.
    root: &'a str,
    is_read_only: bool,
}

impl<'a> Mount<'a> {
    /// Parses `ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS ... - TYPE ...`.
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (of_mount, of_file_system) = line.split_once(" - ").unwrap_or((line, ""));
        let fields: Vec<_> = of_mount.split(' ').collect();
        let [_, _, _, root, mount_point, options, ..] = fields[..] else {
            return None;
        };
        Some(Self {
            mount_point,
            file_system: of_file_system.split(' ').next().unwrap_or_default(),
            root,
            is_read_only: options.split(',').any(|option| option == "ro"),
        })
    }

    /// Whether the profile declares this mount as it is, or the engine gives it to every container.
    pub(super) fn is_known(&self) -> bool {
        match self.mount_point {
            "/" | WORKSPACE | "/etc/hosts" | "/etc/hostname" | "/etc/resolv.conf" => {
                self.is_read_only
            }
            "/tmp" | "/dev" | "/dev/shm" => self.is_in_memory() && self.root == "/",
            "/proc" => self.file_system == "proc",
            "/dev/pts" => self.file_system == "devpts",
            "/dev/mqueue" => self.file_system == "mqueue",
            "/sys" => self.file_system == "sysfs" && self.is_read_only,
            // In a user namespace, devices cannot be made, and are mounted one by one.
            "/dev/null" | "/dev/zero" | "/dev/full" | "/dev/random" | "/dev/urandom"
            | "/dev/tty" => {
                self.is_in_memory() && self.mount_point.strip_prefix("/dev") == Some(self.root)
            }
            path if path.starts_with("/proc/") || path.starts_with("/sys/") => {
                self.is_mask() || self.is_read_only_kernel_view()
            }
            _ => false,
        }
    }

    /// Whether the mount only hides what is beneath it, behind an empty tmpfs or `/dev/null`.
    fn is_mask(&self) -> bool {
        // The runtime crun hides a folder behind an empty folder of its own.
        let is_crun_mask = self.is_read_only && self.root.ends_with("/.empty-directory");
        self.is_in_memory() && (matches!(self.root, "/" | "/null") || is_crun_mask)
    }

    fn is_read_only_kernel_view(&self) -> bool {
        self.is_read_only && matches!(self.file_system, "proc" | "sysfs" | "cgroup" | "cgroup2")
    }

    fn is_in_memory(&self) -> bool {
        matches!(self.file_system, "tmpfs" | "devtmpfs" | "dev")
    }
}

#[cfg(test)]
mod tests {
    use super::{ExtraMounts, Mount};

    #[test]
    fn only_a_whole_tmpfs_is_a_shared_volume() {
        let extra = ExtraMounts {
            in_memory: vec!["/shared".to_owned()],
            has_native_worker: false,
        };
        let is_shared = |line| extra.folder_of(&Mount::parse(line).unwrap()).is_some();
        assert!(is_shared("9 8 0:1 / /shared rw - tmpfs tmpfs rw"));
        assert!(!is_shared("9 8 0:1 /run /shared rw - tmpfs tmpfs rw"));
        assert!(!is_shared("9 8 0:1 / /shared rw - ext4 /dev/vda rw"));
        assert!(!is_shared("9 8 0:1 / /other rw - tmpfs tmpfs rw"));
    }

    #[test]
    fn the_native_worker_is_known_only_where_it_is_declared_and_read_only() {
        let is_known = |has_native_worker, options| {
            let extra = ExtraMounts {
                in_memory: Vec::new(),
                has_native_worker,
            };
            let line = format!("9 8 0:1 /volume /holdout {options} - ext4 /dev/vda rw");
            extra.folder_of(&Mount::parse(&line).unwrap()).is_some()
        };
        assert!(is_known(true, "ro"));
        assert!(!is_known(true, "rw"));
        assert!(!is_known(false, "ro"));
    }
}
