//! Which process made a run's containers and volumes, so that another can tell when it has died.

use std::path::Path;

use holdout_protocol::digest::Digest;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::connection::{Engine, status};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Maker {
    machine: String,
    boot: String,
    /// Machines that were restored from one snapshot share their boot, and may share a remote engine.
    host: String,
    /// A process ID means something only within these namespaces.
    namespaces: String,
    process: i32,
    /// Tells it from a later process with the same ID.
    started: String,
    /// Where holdout itself runs in one of this engine's, as the action does.
    container: Option<String>,
}

impl Maker {
    pub(super) async fn this(engine: &Engine) -> Self {
        let read = |path| {
            std::fs::read_to_string(path)
                .unwrap_or_default()
                .trim()
                .to_owned()
        };
        let link = |path| {
            std::fs::read_link(path)
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let (machine_id, host) = (read("/etc/machine-id"), read("/proc/sys/kernel/hostname"));
        let is_in_container = Path::new("/.dockerenv").exists() && host.len() == 12;
        let mut container = None;
        if is_in_container && host.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            container = engine
                .request(engine.docker.inspect_container(&host, None))
                .await
                .ok()
                .and_then(|found| found.id);
        }
        let process = rustix::process::getpid().as_raw_nonzero().get();
        let is_own_proc = link("/proc/self") == process.to_string();
        Self {
            machine: if machine_id.is_empty() {
                machine_id
            } else {
                Digest::of_parts([&machine_id, &host]).to_string()
            },
            host: Digest::of(host.as_bytes()).to_string(),
            boot: read("/proc/sys/kernel/random/boot_id"),
            namespaces: if is_own_proc {
                link("/proc/self/ns/pid") + &link("/proc/self/ns/time")
            } else {
                String::new()
            },
            process,
            started: state_of(process)
                .map(|(_, started)| started)
                .unwrap_or_default(),
            container,
        }
    }

    /// `None` where that cannot be told from here. Only a certain death lets anything be removed.
    pub(super) async fn has_died(&self, here: &Self, engine: &Engine) -> Option<bool> {
        let is_same = |of: fn(&Self) -> &String| !of(self).is_empty() && of(self) == of(here);
        if engine.is_local
            && self.host == here.host
            && is_same(|maker| &maker.boot)
            && is_same(|maker| &maker.namespaces)
        {
            let is_gone =
                test_kill_process(Pid::from_raw(self.process.max(0))?) == Err(Errno::SRCH);
            let is_another =
                |(state, started): (String, String)| state == "Z" || started != self.started;
            return Some(
                is_gone
                    || (!self.started.is_empty() && state_of(self.process).is_some_and(is_another)),
            );
        }
        if let Some(container) = &self.container {
            return match engine
                .request(engine.docker.inspect_container(container, None))
                .await
            {
                Ok(found) => found.state?.running.map(|running| !running),
                Err(error) => (status(&error) == Some(404)).then_some(true),
            };
        }
        let has_rebooted = is_same(|maker| &maker.machine)
            && !self.boot.is_empty()
            && !here.boot.is_empty()
            && self.boot != here.boot;
        (has_rebooted && engine.is_local).then_some(true)
    }
}

/// A process's state and start time.
fn state_of(process: i32) -> Option<(String, String)> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    Some(((*fields.first()?).to_owned(), (*fields.get(19)?).to_owned()))
}
