//! What the host remembers about a running pod between requests.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::digest::nonce;
use holdout_protocol::error::RunError;

use super::mutant_selector::MutantSelector;
use super::tool_calls::ToolCallRecorder;
use crate::drivers::http::ServicePod;
use crate::engine::Pod;
use crate::workspace::Workspace;

pub(crate) struct Channel {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) pod: Pod,
    /// Whether the program in the pod ends the output of each request with a marker, which the host
    /// must wait for.
    pub(crate) has_output_marker: bool,
    /// Whether the pod must be replaced before another question. The field is private, so that no
    /// driver can clear it.
    is_spent: bool,
    /// The module that the pod's process has loaded. Each module gets a new process, so none can
    /// affect another.
    pub(crate) loaded: Option<(String, EntryPoint)>,
    /// The entry point to load and to ask.
    pub(crate) entry_point: EntryPoint,
    /// Whether the module that was loaded last is a package with separate entry points for `import`
    /// and `require`.
    pub(crate) has_two_entry_points: bool,
    /// The nonce of the current case, until the first request of that case uses it.
    pub(crate) nonce: Option<String>,
    /// The case that awaits its answer. It outlives a request that fails or is cancelled, so that
    /// the tool calls seen so far can still be recorded.
    pub(crate) pending_answer: Option<PendingAnswer>,
    pub(crate) mutant_selector: MutantSelector,
    /// It is `None` unless the pod is a service's.
    pub(crate) service: Option<ServicePod>,
}

/// Which entry point of a module is meant. Most modules have only the first.
#[derive(Clone, Copy, PartialEq)]
pub enum EntryPoint {
    First,
    /// The `require` entry point of a Node package that has another one for `import`.
    Second,
}

/// A case that has been sent, and has no answer yet.
pub(crate) struct PendingAnswer {
    pub(crate) nonce: String,
    /// When the case was sent, by the host's clock.
    pub(crate) sent: Duration,
    /// The record of the case's tool calls, if it has tools.
    pub(crate) call_recorder: Option<ToolCallRecorder>,
}

impl Channel {
    pub(crate) fn new(workspace: Arc<Workspace>, pod: Pod) -> Self {
        Self {
            workspace,
            pod,
            has_output_marker: false,
            is_spent: false,
            loaded: None,
            entry_point: EntryPoint::First,
            has_two_entry_points: false,
            nonce: None,
            pending_answer: None,
            mutant_selector: MutantSelector::default(),
            service: None,
        }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.is_spent
    }

    /// Sees to it that the pod gets no further question.
    pub(crate) fn mark_spent(&mut self) {
        self.is_spent = true;
    }

    /// Gives the ID for the next request: the current case's nonce if that is still unused, and
    /// otherwise a new one.
    pub(crate) fn take_nonce(&mut self) -> Result<String, RunError> {
        match self.nonce.take() {
            Some(of_the_case) => Ok(of_the_case),
            None => nonce(),
        }
    }
}
