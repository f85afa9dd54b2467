//! Judges what the probes found. Nothing passes by default: each canary needs its own evidence.

use std::collections::BTreeSet;

use holdout_protocol::digest::Digest;
use holdout_protocol::proof::{CANARIES, Canary, CanaryResult, has_own_kernel};
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::text::quoted;

use super::mounts::{ExtraMounts, Mount};
use super::probes::Probes;

/// The shell's exit code for a program that is not there.
const NOT_FOUND: u8 = 127;
/// The value of `Seccomp` in a process's status when a filter is in force.
const SECCOMP_FILTER_MODE: &str = "2";
/// The flag of a network interface that is up.
const INTERFACE_UP: u32 = 1;
const MAX_VARIABLES_NAMED: usize = 10;

/// What the probes found, with what they should have found.
pub(super) struct CanaryOutput<'a> {
    pub(super) probes: Probes<'a>,
    /// The digest of the file that the probes read, if the snapshot has a suitable one.
    pub(super) sample_digest: Option<Digest>,
    /// Every `NAME=VALUE` that the container should have.
    pub(super) variables: &'a BTreeSet<String>,
    pub(super) extra_mounts: &'a ExtraMounts,
    /// The ID of the user and the group that the container should have.
    pub(super) user: u64,
    /// The container runtime, such as `runc`.
    pub(super) runtime: &'a str,
}

/// Why a canary did not pass.
enum NotPassed {
    /// The lock-down does not hold.
    Failed(String),
    /// The image or the runtime cannot show whether it holds.
    Unsupported(String),
}

/// Gives every canary as unsupported, for a container in which no probe can run.
pub(super) fn all_unsupported(why: &str) -> Vec<Canary> {
    CANARIES
        .map(|(name, _)| canary(name, Err(unsupported(why))))
        .into()
}

impl CanaryOutput<'_> {
    /// Gives the finding of every canary.
    pub(super) fn judge(&self) -> Vec<Canary> {
        // These are in the order of `CANARIES`, and have its names.
        let results = [
            self.read_snapshot(),
            self.write_tmp(),
            self.write_snapshot(),
            self.create_in_snapshot(),
            self.chmod_snapshot(),
            self.mounts(),
            self.environment(),
            self.network(),
            self.capabilities(),
            self.privileges(),
            self.seccomp(),
        ];
        CANARIES
            .into_iter()
            .zip(results)
            .map(|((name, _), result)| canary(name, result))
            .collect()
    }

    fn read_snapshot(&self) -> Result<(), NotPassed> {
        let wanted = self.require_sample()?;
        match self.probes.get("read") {
            Some(read) if read.exit_code == NOT_FOUND => Err(unsupported("the image has no cat")),
            Some(read) if read.exit_code == 0 && Digest::of(read.output) == wanted => Ok(()),
            _ => Err(failed("a file of the snapshot does not read as it should")),
        }
    }

    fn write_tmp(&self) -> Result<(), NotPassed> {
        match self.probes.get("write_tmp") {
            Some(write) if write.exit_code == 0 && write.output == b"canary\n" => Ok(()),
            _ => Err(failed("no file can be made in /tmp")),
        }
    }

    fn write_snapshot(&self) -> Result<(), NotPassed> {
        self.require_sample()?;
        self.require_denied(
            "write",
            "write_tmp",
            "a file of the snapshot can be written",
        )
    }

    fn create_in_snapshot(&self) -> Result<(), NotPassed> {
        self.require_denied("create", "write_tmp", "a file can be made in the snapshot")
    }

    fn chmod_snapshot(&self) -> Result<(), NotPassed> {
        self.require_sample()?;
        self.require_denied("chmod", "chmod_tmp", "chmod works in the snapshot")
    }

    fn mounts(&self) -> Result<(), NotPassed> {
        let mut missing = BTreeSet::from(["/", WORKSPACE, "/tmp"]);
        missing.extend(self.extra_mounts.in_memory.iter().map(String::as_str));
        for line in self.output_of("mounts")?.lines() {
            let Some(mount) = Mount::parse(line) else {
                return Err(failed("a mount cannot be read"));
            };
            let extra = self.extra_mounts.folder_of(&mount);
            if !mount.is_known() && extra.is_none() {
                return Err(failed(format!(
                    "the mount at {} is unknown, or not as declared",
                    quoted(mount.mount_point)
                )));
            }
            missing.remove(extra.unwrap_or(mount.mount_point));
        }
        match missing.first() {
            Some(mount_point) => Err(failed(format!("nothing is mounted at {mount_point}"))),
            None => Ok(()),
        }
    }

    /// Fails on a variable that was not declared. The finding gives only its name, because its
    /// value could be a secret of the host's.
    fn environment(&self) -> Result<(), NotPassed> {
        let text = self.output_of("environment")?;
        let found: BTreeSet<_> = text.split_terminator('\0').collect();
        let is_known =
            |variable: &str| self.variables.contains(variable) || variable == "HOSTNAME=holdout";
        let foreign_names: Vec<_> = found
            .iter()
            .filter(|variable| !is_known(variable))
            .map(|variable| quoted(variable.split('=').next().unwrap_or_default()))
            .take(MAX_VARIABLES_NAMED)
            .collect();
        if !foreign_names.is_empty() {
            let names = foreign_names.join(", ");
            return Err(failed(format!(
                "these variables came from outside: {names}"
            )));
        }
        if !found.contains("HOME=/tmp") {
            return Err(failed("holdout's own variables are missing"));
        }
        Ok(())
    }

    /// Fails on an interface other than `lo`, unless it is shown to be down. A kernel with tunnel
    /// modules gives every namespace devices that are down.
    fn network(&self) -> Result<(), NotPassed> {
        let devices = self.output_of("devices")?;
        let names: Vec<_> = devices
            .lines()
            .filter_map(|line| line.split_once(':'))
            .map(|(name, _counters)| name.trim())
            .collect();
        if names.is_empty() {
            return Err(unsupported("the runtime lists no interface"));
        }
        let interfaces = self.output_of("interfaces").unwrap_or_default();
        for name in names {
            if name != "lo" && !is_shown_down(&interfaces, name) {
                return Err(failed(format!("the interface {} is up", quoted(name))));
            }
        }
        Ok(())
    }

    fn capabilities(&self) -> Result<(), NotPassed> {
        for set in ["CapInh", "CapPrm", "CapEff", "CapBnd"] {
            if self.status_field(set)?.bytes().any(|digit| digit != b'0') {
                return Err(failed(format!("the set {set} has a capability")));
            }
        }
        Ok(())
    }

    fn privileges(&self) -> Result<(), NotPassed> {
        for field in ["Uid", "Gid"] {
            let ids = self.status_field(field)?;
            if ids.split_whitespace().any(|id| id.parse() != Ok(self.user)) {
                return Err(failed("the user is not the declared one"));
            }
        }
        if self.status_field("NoNewPrivs")? != "1" {
            return Err(failed("new privileges can be gained"));
        }
        Ok(())
    }

    /// Fails without a seccomp filter, because a user namespace would then give every capability.
    /// gVisor and Kata have kernels of their own, so with them the field shows nothing about the
    /// host's.
    fn seccomp(&self) -> Result<(), NotPassed> {
        if self.status_field("Seccomp")? == SECCOMP_FILTER_MODE {
            Ok(())
        } else if has_own_kernel(self.runtime) {
            Err(unsupported("the runtime has a kernel of its own"))
        } else {
            Err(failed("no seccomp filter is in force"))
        }
    }

    /// Passes if `probe` was refused. That counts only if `control`, which does the same in `/tmp`,
    /// worked.
    fn require_denied(
        &self,
        probe: &str,
        control: &str,
        if_allowed: &str,
    ) -> Result<(), NotPassed> {
        let exit_code = |name| self.probes.get(name).map(|probe| probe.exit_code);
        match (exit_code(probe), exit_code(control)) {
            (Some(0), _) => Err(failed(if_allowed)),
            (Some(_), Some(0)) => Ok(()),
            _ => Err(unsupported(
                "the image lacks the tool, or it does not work in /tmp either",
            )),
        }
    }

    fn require_sample(&self) -> Result<Digest, NotPassed> {
        self.sample_digest
            .ok_or_else(|| unsupported("the snapshot has no small file with a plain name"))
    }

    /// Gives the value of a field of `/proc/1/status`.
    fn status_field(&self, field: &str) -> Result<String, NotPassed> {
        let status = self.output_of("status")?;
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))
            .unwrap_or_default()
            .trim();
        if value.is_empty() {
            return Err(unsupported(format!("the runtime does not show {field}")));
        }
        Ok(value.to_owned())
    }

    /// Gives what a probe printed, if it succeeded.
    fn output_of(&self, name: &str) -> Result<String, NotPassed> {
        match self.probes.get(name) {
            Some(probe) if probe.exit_code == 0 => {
                Ok(String::from_utf8_lossy(probe.output).into_owned())
            }
            Some(probe) if probe.exit_code == NOT_FOUND => Err(unsupported("the image has no cat")),
            _ => Err(unsupported(format!(
                "the runtime does not show the container's {name}"
            ))),
        }
    }
}

/// Whether the probe `interfaces` gave flags for this interface, and they say that it is down.
fn is_shown_down(interfaces: &str, name: &str) -> bool {
    let prefix = format!("/sys/class/net/{name}/ 0x");
    let Some(flags) = interfaces
        .lines()
        .find_map(|line| line.strip_prefix(&prefix))
    else {
        return false;
    };
    u32::from_str_radix(flags, 16).is_ok_and(|flags| flags & INTERFACE_UP == 0)
}

fn canary(name: &str, result: Result<(), NotPassed>) -> Canary {
    let (finding, detail) = match result {
        Ok(()) => (CanaryResult::Passed, String::new()),
        Err(NotPassed::Failed(detail)) => (CanaryResult::Failed, detail),
        Err(NotPassed::Unsupported(detail)) => (CanaryResult::Unsupported, detail),
    };
    Canary {
        name: name.to_owned(),
        finding,
        detail,
    }
}

fn failed(detail: impl Into<String>) -> NotPassed {
    NotPassed::Failed(detail.into())
}

fn unsupported(detail: impl Into<String>) -> NotPassed {
    NotPassed::Unsupported(detail.into())
}
