//! What a group hands down to its cases, and the keys with which a group or a case overrides it.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::http::Service;
use holdout_protocol::question::{Target, Visibility};
use holdout_protocol::runtime::Runtime;

use super::node::{DocNode, Read};
use super::{expectation, scenario, values};
use crate::plan::limits::MAX_SECONDS;
use crate::plan::model::Comparison;

pub(super) struct Defaults {
    pub(super) runtime: Runtime,
    pub(super) target: Arc<Target>,
    pub(super) visibility: Visibility,
    pub(super) comparison: Arc<Comparison>,
    pub(super) timeout: Duration,
    /// Whether the group has a reference, so that a case may leave its expectation out.
    pub(super) has_reference: bool,
    pub(super) service: Option<Arc<Service>>,
}

impl Defaults {
    /// Applies the keys `export`, `public`, `compare` and `case_timeout_secs` of a group or a case.
    pub(super) fn overridden_by(&self, node: &DocNode<'_>) -> Read<Self> {
        let export = node.optional("export", values::dotted_name)?;
        let target = match &*self.target {
            Target::Export { module, .. } if export.is_some() => Arc::new(Target::Export {
                module: module.clone(),
                export,
            }),
            _ => Arc::clone(&self.target),
        };
        let visibility = visibility_or(node, self.visibility)?;
        let comparison = match node.optional("compare", expectation::comparison)? {
            Some(own) => Arc::new(own),
            None => Arc::clone(&self.comparison),
        };
        if self.service.is_some() {
            scenario::check_pointers(node, &comparison)?;
        }
        let timeout = node.optional("case_timeout_secs", |node| node.seconds(MAX_SECONDS))?;
        Ok(Self {
            runtime: self.runtime,
            target,
            visibility,
            comparison,
            timeout: timeout.unwrap_or(self.timeout),
            has_reference: self.has_reference,
            service: self.service.clone(),
        })
    }
}

/// Reads the optional key `public`.
pub(super) fn visibility_or(node: &DocNode<'_>, default: Visibility) -> Read<Visibility> {
    Ok(match node.optional("public", |node| node.flag())? {
        Some(true) => Visibility::Public,
        Some(false) => Visibility::Hidden,
        None => default,
    })
}
