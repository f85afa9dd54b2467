//! Judges what the canaries printed. Nothing passes by default: each finding needs its own evidence.

use std::collections::{BTreeSet, HashMap};

use holdout_protocol::digest::Digest;
use holdout_protocol::proof::{CANARIES, Canary, CanaryResult};
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::text::quoted;

use crate::engine::USER_ID;

/// The shell's exit code for a program that is not there.
const NOT_FOUND: u8 = 127;

type Judged = Result<(), (CanaryResult, String)>;

pub(crate) struct CanaryOutput<'a> {
    pub sections: HashMap<&'a str, (u8, &'a [u8])>,
    pub sample: Option<Digest>,
    pub variables: &'a BTreeSet<String>,
    pub runtime: &'a str,
}

pub(crate) fn all_unsupported(why: &str) -> Vec<Canary> {
    CANARIES
        .map(|(name, _)| Canary {
            name: name.to_owned(),
            finding: CanaryResult::Unsupported,
            detail: why.to_owned(),
        })
        .into()
}

impl CanaryOutput<'_> {
    pub(crate) fn judge(&self) -> Vec<Canary> {
        let findings = [
            self.read(),
            ensure(
                self.sections.get("write_tmp") == Some(&(0, b"canary\n")),
                "no file can be made in /tmp",
            ),
            self.sampled().and_then(|_| {
                self.denied(
                    "write",
                    "write_tmp",
                    "a file of the snapshot can be written",
                )
            }),
            self.denied("create", "write_tmp", "a file can be made in the snapshot"),
            self.sampled()
                .and_then(|_| self.denied("chmod", "chmod_tmp", "chmod works in the snapshot")),
            self.mounts(),
            self.environment(),
            self.network(),
            ["CapInh", "CapPrm", "CapEff", "CapBnd"]
                .into_iter()
                .try_for_each(|set| {
                    ensure(
                        self.status(set)?.bytes().all(|digit| digit == b'0'),
                        format!("the set {set} has a capability"),
                    )
                }),
            self.privileges(),
            self.seccomp(),
        ];
        let canary = |((name, _), judged): ((&str, _), Judged)| {
            let (finding, detail) = judged
                .err()
                .unwrap_or((CanaryResult::Passed, String::new()));
            Canary {
                name: name.to_owned(),
                finding,
                detail,
            }
        };
        CANARIES.into_iter().zip(findings).map(canary).collect()
    }

    fn read(&self) -> Judged {
        let wanted = self.sampled()?;
        match self.sections.get("read") {
            Some((NOT_FOUND, _)) => unsupported("the image has no cat"),
            read => ensure(
                read.is_some_and(|&(exit, content)| exit == 0 && Digest::of(content) == wanted),
                "a file of the snapshot does not read as it should",
            ),
        }
    }

    /// A refusal counts only where the same act worked in /tmp.
    fn denied(&self, probe: &str, control: &str, otherwise: &str) -> Judged {
        match [probe, control].map(|name| self.sections.get(name).map(|(exit, _)| *exit)) {
            [Some(0), _] => ensure(false, otherwise),
            [Some(_), Some(0)] => Ok(()),
            _ => unsupported("the image lacks the tool, or it does not work in /tmp either"),
        }
    }

    fn mounts(&self) -> Judged {
        let mut missing = BTreeSet::from(["/", WORKSPACE, "/tmp"]);
        for line in self.text("mounts")?.lines() {
            let (own, system) = line.split_once(" - ").unwrap_or((line, ""));
            let fields: Vec<_> = own.split(' ').collect();
            let [_, _, _, root, place, options, ..] = fields[..] else {
                return ensure(false, "a mount cannot be read");
            };
            let kind = system.split(' ').next().unwrap_or_default();
            let is_known = is_known_mount(
                place,
                kind,
                root,
                options.split(',').any(|option| option == "ro"),
            );
            ensure(
                is_known,
                format!(
                    "the mount at {} is unknown, or not as declared",
                    quoted(place)
                ),
            )?;
            missing.remove(place);
        }
        missing.first().map_or(Ok(()), |place| {
            ensure(false, format!("nothing is mounted at {place}"))
        })
    }

    /// Only a name is told, as a value could be a secret of the host's.
    fn environment(&self) -> Judged {
        let text = self.text("environment")?;
        let found: BTreeSet<_> = text.split_terminator('\0').collect();
        let is_known =
            |variable: &str| self.variables.contains(variable) || variable == "HOSTNAME=holdout";
        let foreign = found
            .iter()
            .filter(|variable| !is_known(variable))
            .map(|variable| quoted(variable.split('=').next().unwrap_or_default()));
        let foreign: Vec<_> = foreign.take(10).collect();
        ensure(
            foreign.is_empty(),
            format!("these variables came from outside: {}", foreign.join(", ")),
        )?;
        ensure(
            found.contains("HOME=/tmp"),
            "holdout's own variables are missing",
        )
    }

    /// A kernel with tunnel modules gives every namespace devices that are down.
    fn network(&self) -> Judged {
        let devices = self.text("devices")?;
        let names: Vec<_> = devices
            .lines()
            .filter_map(|line| Some(line.split_once(':')?.0.trim()))
            .collect();
        let flags = self.text("interfaces").unwrap_or_default();
        let is_down = |name: &str| {
            let flags = flags
                .lines()
                .find_map(|line| line.strip_prefix(&format!("/sys/class/net/{name}/ 0x")));
            flags
                .and_then(|flags| u32::from_str_radix(flags, 16).ok())
                .is_some_and(|flags| flags & 1 == 0)
        };
        match names.iter().find(|name| **name != "lo" && !is_down(name)) {
            Some(name) => ensure(false, format!("the interface {} is up", quoted(name))),
            None if names.is_empty() => unsupported("the runtime lists no interface"),
            None => Ok(()),
        }
    }

    fn privileges(&self) -> Judged {
        for kind in ["Uid", "Gid"] {
            ensure(
                self.status(kind)?
                    .split_whitespace()
                    .all(|id| id.parse() == Ok(USER_ID)),
                "the user is not nobody",
            )?;
        }
        ensure(
            self.status("NoNewPrivs")? == "1",
            "new privileges can be gained",
        )
    }

    /// Without a filter, a user namespace would give every capability. gVisor and Kata have kernels of their own.
    fn seccomp(&self) -> Judged {
        match self.status("Seccomp")?.as_str() {
            "2" => Ok(()),
            _ if holdout_protocol::proof::has_own_kernel(self.runtime) => {
                unsupported("the runtime has a kernel of its own")
            }
            _ => ensure(false, "no seccomp filter is in force"),
        }
    }

    fn sampled(&self) -> Result<Digest, (CanaryResult, String)> {
        self.sample.map_or_else(
            || unsupported("the snapshot has no small file with a plain name"),
            Ok,
        )
    }

    fn status(&self, field: &str) -> Result<String, (CanaryResult, String)> {
        let text = self.text("status")?;
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))
            .map(str::trim);
        value.filter(|value| !value.is_empty()).map_or_else(
            || unsupported(format!("the runtime does not show {field}")),
            |value| Ok(value.to_owned()),
        )
    }

    fn text(&self, probe: &str) -> Result<String, (CanaryResult, String)> {
        match self.sections.get(probe) {
            Some((0, text)) => Ok(String::from_utf8_lossy(text).into_owned()),
            Some((NOT_FOUND, _)) => unsupported("the image has no cat"),
            _ => unsupported(format!("the runtime does not show the container's {probe}")),
        }
    }
}

/// `root` is the folder of its file system that a mount shows, so a piece of one of the host's has another than `/`.
fn is_known_mount(place: &str, kind: &str, root: &str, is_read_only: bool) -> bool {
    let is_memory = matches!(kind, "tmpfs" | "devtmpfs" | "dev");
    let is_below = |folder: &str| {
        place
            .strip_prefix(folder)
            .is_some_and(|rest| rest.starts_with('/'))
    };
    match place {
        "/" | WORKSPACE | "/etc/hosts" | "/etc/hostname" | "/etc/resolv.conf" => is_read_only,
        "/tmp" | "/dev" | "/dev/shm" => is_memory && root == "/",
        "/proc" => kind == "proc",
        "/dev/pts" => kind == "devpts",
        "/dev/mqueue" => kind == "mqueue",
        "/sys" => kind == "sysfs" && is_read_only,
        // In a user namespace, devices cannot be made and are mounted one by one.
        "/dev/null" | "/dev/zero" | "/dev/full" | "/dev/random" | "/dev/urandom" | "/dev/tty" => {
            is_memory && root == &place[4..]
        }
        _ if is_below("/proc") || is_below("/sys") => {
            // The last is how crun hides a folder.
            let is_mask = is_memory
                && (matches!(root, "/" | "/null")
                    || (is_read_only && root.ends_with("/.empty-directory")));
            is_mask || (is_read_only && matches!(kind, "proc" | "sysfs" | "cgroup" | "cgroup2"))
        }
        _ => false,
    }
}

fn ensure(holds: bool, otherwise: impl Into<String>) -> Judged {
    if holds {
        Ok(())
    } else {
        Err((CanaryResult::Failed, otherwise.into()))
    }
}

fn unsupported<T>(why: impl Into<String>) -> Result<T, (CanaryResult, String)> {
    Err((CanaryResult::Unsupported, why.into()))
}
