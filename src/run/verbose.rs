//! Writes the log of `--verbose`. The log is public, because it lands in CI logs.
//!
//! Three things keep hidden cases out of it:
//!
//! - Only this file may call `tracing`'s macros, which `clippy.toml` enforces.
//! - No function here takes an input, an expectation, an answer or a container's words. A case can
//!   be named only through [`PublicCase`].
//! - From the moment hidden work starts, nothing is logged. Which stages follow, how many and when,
//!   would tell how hidden cases ended.
//!
//! Public cases are logged in the order in which they end. The order in which they are asked comes
//! from a hash of the whole plan, and the candidate sees that order anyway.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use holdout_core::cases::CaseId;
use holdout_core::evidence::Binding;
use holdout_core::plan::Plan;
use holdout_core::report::label;
use holdout_core::verdict::Status;
use holdout_protocol::error::Reason;
use holdout_protocol::proof::{CanaryResult, EngineFacts};
use holdout_protocol::text::one_line;

/// The target of every line. The subscriber prints no other, so no dependency can add to the log.
const TARGET: &str = "holdout::verbose";

/// The log of one run. The journal feeds it.
pub(super) struct VerboseLog {
    has_hidden_work_begun: AtomicBool,
    /// The stages that have been logged. Each is logged once, because some come once for each
    /// group, and hidden groups must not be counted.
    stages: Mutex<BTreeSet<&'static str>>,
}

/// A case that the plan marks as public, with how long its answer took.
pub(super) struct PublicCase<'a> {
    plan: &'a Plan,
    id: CaseId,
    /// It is `None` if the question was never sent.
    duration: Option<Duration>,
}

impl<'a> PublicCase<'a> {
    /// Gives `None` for a hidden case.
    pub(super) fn new(plan: &'a Plan, id: CaseId, duration: Option<Duration>) -> Option<Self> {
        id.is_public(plan).then_some(Self { plan, id, duration })
    }
}

/// Names the case as a report does. Its ID would also tell how many hidden groups precede it.
impl fmt::Display for PublicCase<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = one_line(&self.plan.groups[self.id.group].name);
        let name = format!("{group} {}", label(self.plan, self.id));
        formatter.write_str(&self.plan.secrets.string(&name))
    }
}

impl VerboseLog {
    pub(super) fn for_run() -> Self {
        Self {
            has_hidden_work_begun: AtomicBool::new(false),
            stages: Mutex::default(),
        }
    }

    /// Starts the log of a merge, which has only one line.
    ///
    /// A merge knows from its start how the hidden cases ended, and it uses the engine only after
    /// certain failures. Any step would therefore tell of them.
    pub(super) fn for_merge() -> Self {
        write(format_args!(
            "a merge logs no steps, as they depend on hidden cases"
        ));
        Self {
            has_hidden_work_begun: AtomicBool::new(true),
            stages: Mutex::default(),
        }
    }

    /// Ends the logging of steps for the rest of the run. Tells whether it had not ended yet.
    pub(super) fn begin_hidden_work(&self) -> bool {
        let had_begun = self.has_hidden_work_begun.swap(true, Ordering::Relaxed);
        if !had_begun {
            write(format_args!(
                "later steps may involve hidden cases, so they are not logged"
            ));
        }
        !had_begun
    }

    pub(super) fn stage(&self, name: &'static str) {
        let is_new = self
            .stages
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(name);
        if is_new {
            self.step(format_args!("stage: {name}"));
        }
    }

    pub(super) fn binding(&self, binding: &Binding) {
        self.step(format_args!("image: {}", one_line(&binding.image)));
        self.step(format_args!("head: {}", one_line(&binding.head)));
        self.step(format_args!("tree: {}", binding.tree));
    }

    pub(super) fn engine(&self, facts: &EngineFacts) {
        let named_facts = [
            ("version", &facts.version),
            ("kernel", &facts.kernel),
            ("architecture", &facts.architecture),
            ("storage", &facts.storage),
            ("cgroup", &facts.cgroup),
            ("runtime", &facts.runtime),
            ("security", &facts.security.join(" ")),
        ];
        for (name, fact) in named_facts {
            self.step(format_args!("engine {name}: {}", one_line(fact)));
        }
    }

    pub(super) fn canary(&self, name: &'static str, result: CanaryResult) {
        self.step(format_args!("canary {name}: {result:?}"));
    }

    pub(super) fn case(&self, case: PublicCase<'_>, status: Status) {
        match case.duration {
            Some(duration) => self.step(format_args!("case {case}: {status:?} in {duration:.1?}")),
            None => self.step(format_args!("case {case}: {status:?}")),
        }
    }

    /// Logs an error's reason, spelt as the JSON report spells it.
    pub(super) fn error(&self, reason: Reason) {
        let code = serde_json::to_value(reason).unwrap_or_default();
        self.step(format_args!("error: {}", code.as_str().unwrap_or_default()));
    }

    fn step(&self, line: fmt::Arguments<'_>) {
        if !self.has_hidden_work_begun.load(Ordering::Relaxed) {
            write(line);
        }
    }
}

/// Hands a line to the subscriber. Without one, the line is never formatted.
fn write(line: fmt::Arguments<'_>) {
    // This is the one exception to `disallowed-macros`. It is made with `cfg`, because Clippy
    // reports this macro at the level of the crate, where an `allow` would cover every file.
    #[cfg(not(clippy))]
    tracing::debug!(target: TARGET, "{line}");
    #[cfg(clippy)]
    let _ = (TARGET, line);
}
