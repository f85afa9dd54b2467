//! Reads the plan's file, once, from outside the candidate's repository.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

use crate::fault::{Fault, Reason};
use crate::plan::{PLAN_BYTES, Pin, Plan, PlanText, Protocol};
use crate::report::PublicView;
use crate::text::quoted_path;
use crate::verdict::Tally;

/// A run that ended before it had a plan, with the protocol whose report the caller is likely to expect.
pub(crate) struct Refusal {
    pub(crate) protocol: Protocol,
    pub(crate) fault: Fault,
}

impl Refusal {
    /// The view of a run that may have been refused.
    pub(crate) fn view(outcome: &Result<Tally, Self>, elapsed: Duration) -> PublicView {
        match outcome {
            Ok(tally) => PublicView::of(tally, elapsed),
            Err(refusal) => PublicView::refused(refusal.protocol, &refusal.fault),
        }
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self { protocol: Protocol::JsonRpc, fault }
    }
}

/// `allowed` is asked before the plan is parsed.
pub(crate) fn read_plan(text: PlanText, pin: &str, allowed: Result<(), Fault>) -> Result<Plan, Refusal> {
    let protocol = text.likely_protocol();
    allowed.and_then(|()| Plan::read(text, &Pin::parse(pin)?)).map_err(|fault| Refusal { protocol, fault })
}

pub(crate) fn read_manifest(path: &Path) -> Result<PlanText, Refusal> {
    let name = path.to_string_lossy();
    let read = || {
        // Without NONBLOCK, opening a pipe would wait for a writer.
        let file = std::fs::File::from(rustix::fs::open(
            path,
            OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )?);
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        // One byte past the limit is enough to refuse it.
        let mut bytes = Vec::with_capacity(metadata.len().min(PLAN_BYTES as u64 + 1) as usize);
        file.take(PLAN_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map(|bytes| PlanText::new(&name, bytes)).map_err(|error| Refusal {
        protocol: PlanText::new(&name, Vec::new()).likely_protocol(),
        fault: Fault::new(
            Reason::ManifestInvalid,
            format!("The plan {} cannot be read: {error}.", quoted_path(path)),
            "Give the path of a plan file that this user can read.",
        ),
    })
}

pub(crate) fn check_outside(plan: &Path, repository: &Path) -> Result<(), Fault> {
    match (plan.canonicalize(), repository.canonicalize()) {
        (Ok(real), Ok(root)) if real.starts_with(&root) && root.join(".git").exists() => Err(Fault::new(
            Reason::ManifestInvalid,
            format!(
                "The plan {} is inside the candidate's repository, where its author can read it.",
                quoted_path(plan)
            ),
            "Keep the plan in a folder beside the checkout.",
        )),
        _ => Ok(()),
    }
}
