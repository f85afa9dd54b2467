//! Identifies the process that made a run's containers and volumes, so that a later run can tell
//! whether it has died.

use std::path::Path;

use holdout_protocol::digest::Digest;
use rustix::io::Errno;
use rustix::process::{Pid, getpid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::connection::{Engine, status};

/// A process, as the label `holdout.maker` stores it. A text that could not be read is empty.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Maker {
    /// A digest of the machine's ID and its host name, which stay the same across a reboot.
    machine: String,
    /// The kernel's ID for this boot.
    boot: String,
    /// A digest of the host name. The boot is not enough, because machines that were restored from
    /// one snapshot share it, and may share a remote engine.
    host: String,
    /// The PID and time namespaces. The process's ID and start time mean something only in these.
    namespaces: String,
    process: i32,
    /// The process's start time, which tells it from a later process with the same ID.
    started: String,
    /// The ID of this engine's container in which holdout itself runs, as it does in the action.
    container: Option<String>,
}

/// Whether a maker still runs. Only a certain death lets anything be removed.
pub(super) enum Liveness {
    Alive,
    Dead,
    Unknown,
}

impl Maker {
    pub(super) async fn of_this_process(engine: &Engine) -> Self {
        let machine_id = read_trimmed("/etc/machine-id");
        let host_name = read_trimmed("/proc/sys/kernel/hostname");
        let container = own_container(engine, &host_name).await;
        let process = getpid().as_raw_nonzero().get();
        let machine = if machine_id.is_empty() {
            String::new()
        } else {
            Digest::of_parts([&machine_id, &host_name]).to_string()
        };
        Self {
            machine,
            host: Digest::of(host_name.as_bytes()).to_string(),
            boot: read_trimmed("/proc/sys/kernel/random/boot_id"),
            namespaces: own_namespaces(process),
            process,
            started: ProcessStat::of(process)
                .map(|stat| stat.started)
                .unwrap_or_default(),
            container,
        }
    }

    /// Tells whether this maker still runs, as far as the process `here` can see: from its process,
    /// its container or its machine's boot.
    pub(super) async fn liveness(&self, here: &Self, engine: &Engine) -> Liveness {
        if engine.is_local && self.shares_process_ids_with(here) {
            return self.process_liveness();
        }
        if let Some(container) = &self.container {
            return container_liveness(engine, container).await;
        }
        if engine.is_local && self.is_of_another_boot_than(here) {
            return Liveness::Dead;
        }
        Liveness::Unknown
    }

    fn shares_process_ids_with(&self, here: &Self) -> bool {
        self.host == here.host
            && is_known_and_equal(&self.boot, &here.boot)
            && is_known_and_equal(&self.namespaces, &here.namespaces)
    }

    /// Whether both are of the same machine, which has rebooted between them.
    fn is_of_another_boot_than(&self, here: &Self) -> bool {
        is_known_and_equal(&self.machine, &here.machine)
            && !self.boot.is_empty()
            && !here.boot.is_empty()
            && self.boot != here.boot
    }

    fn process_liveness(&self) -> Liveness {
        let Some(pid) = Pid::from_raw(self.process.max(0)) else {
            return Liveness::Unknown;
        };
        if test_kill_process(pid) == Err(Errno::SRCH) {
            return Liveness::Dead;
        }
        // Some process has the ID, but it may be a zombie, or a later one that got the same ID.
        if !self.started.is_empty()
            && let Some(stat) = ProcessStat::of(self.process)
            && (stat.is_zombie || stat.started != self.started)
        {
            return Liveness::Dead;
        }
        Liveness::Alive
    }
}

async fn container_liveness(engine: &Engine, id: &str) -> Liveness {
    let request = engine.docker.inspect_container(id, None);
    match engine.request(request).await {
        Ok(container) => match container.state.and_then(|state| state.running) {
            Some(true) => Liveness::Alive,
            Some(false) => Liveness::Dead,
            None => Liveness::Unknown,
        },
        Err(error) if status(&error) == Some(404) => Liveness::Dead,
        Err(_) => Liveness::Unknown,
    }
}

/// Gives the ID of the engine's container that this process runs in, if it does. By default, Docker
/// gives a container the first 12 digits of its ID as its host name.
async fn own_container(engine: &Engine, host_name: &str) -> Option<String> {
    let is_in_container = Path::new("/.dockerenv").exists();
    let is_short_id =
        host_name.len() == 12 && host_name.bytes().all(|digit| digit.is_ascii_hexdigit());
    if !is_in_container || !is_short_id {
        return None;
    }
    let request = engine.docker.inspect_container(host_name, None);
    engine.request(request).await.ok()?.id
}

/// Names this process's namespaces. Gives an empty text if `/proc` belongs to another PID
/// namespace, where the same number is another process.
fn own_namespaces(process: i32) -> String {
    if read_link("/proc/self") != process.to_string() {
        return String::new();
    }
    read_link("/proc/self/ns/pid") + &read_link("/proc/self/ns/time")
}

/// What `/proc/PID/stat` says of a process.
struct ProcessStat {
    is_zombie: bool,
    started: String,
}

impl ProcessStat {
    fn of(process: i32) -> Option<Self> {
        // These count from the field after the program's name, which may itself hold spaces.
        const STATE: usize = 0;
        const START_TIME: usize = 19;
        let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        let (_, after_name) = stat.rsplit_once(") ")?;
        let fields: Vec<_> = after_name.split(' ').collect();
        Some(Self {
            is_zombie: *fields.get(STATE)? == "Z",
            started: (*fields.get(START_TIME)?).to_owned(),
        })
    }
}

fn is_known_and_equal(left: &str, right: &str) -> bool {
    !left.is_empty() && left == right
}

fn read_trimmed(path: &str) -> String {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    text.trim().to_owned()
}

fn read_link(path: &str) -> String {
    let target = std::fs::read_link(path).unwrap_or_default();
    target.to_string_lossy().into_owned()
}
