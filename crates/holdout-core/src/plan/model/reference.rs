//! A group's reference: trusted code whose answers become the expected values.

use std::sync::Arc;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::Target;

pub struct Reference {
    /// The versions of the code. The answer of any one of them is accepted.
    pub origins: Vec<Origin>,
    /// Whether the plan's build applies to the reference.
    pub builds: bool,
    // Where one of these three is given, it replaces that part of the candidate's target.
    pub(in crate::plan) module: Option<String>,
    pub(in crate::plan) export: Option<String>,
    pub(in crate::plan) command: Option<Vec<String>>,
}

/// Where a reference's code comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Base,
    Commit(String),
    Folder {
        /// The path is relative to the plan's folder.
        path: String,
        digest: Digest,
    },
}

impl Reference {
    /// Gives the target that the reference is asked in place of the candidate's.
    pub fn target(&self, candidates: &Arc<Target>) -> Arc<Target> {
        match (&**candidates, &self.command) {
            (Target::Command(_), Some(words)) => Arc::new(Target::Command(words.clone())),
            (Target::Export { module, export }, _) if self.has_own_target() => {
                Arc::new(Target::Export {
                    module: self.module.as_ref().unwrap_or(module).clone(),
                    export: self.export.as_ref().or(export.as_ref()).cloned(),
                })
            }
            _ => Arc::clone(candidates),
        }
    }

    /// Tells whether the reference's answers are the base's own, in which case the base passes
    /// every case that takes its expectation from them.
    pub fn is_the_base(&self) -> bool {
        self.origins.contains(&Origin::Base) && !self.has_own_target()
    }

    /// Tells whether the code comes from commits, the base included, and not from a folder.
    pub fn has_commits(&self) -> bool {
        !matches!(self.origins[..], [Origin::Folder { .. }])
    }

    fn has_own_target(&self) -> bool {
        self.module.is_some() || self.export.is_some() || self.command.is_some()
    }
}
