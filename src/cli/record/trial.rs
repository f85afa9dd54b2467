//! Runs the trusted checkout under plans that exist only in memory, since the real plan is yet to
//! be written.

use std::path::Path;
use std::sync::Arc;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::one_line;
use holdout_protocol::value::Value;
use tokio_util::sync::CancellationToken;

use crate::authoring::output::Output;
use crate::cli::flags::CheckoutFlags;
use crate::cli::writing::Fields;
use crate::cli::{console, owner, writing};
use crate::run::{Observer, Run};

/// What all the runs of one `holdout plan record` share.
pub(super) struct Trials<'a> {
    pub(super) checkout: &'a CheckoutFlags,
    pub(super) cancel: &'a CancellationToken,
    pub(super) observer: Observer<'a>,
}

impl Trials<'_> {
    /// Prepares a run of a plan that has these `settings`, and these `groups` in place of any that
    /// the settings hold.
    pub(super) fn prepare(&self, settings: &Value, groups: &[Value]) -> Result<Run, RunError> {
        // This output is never saved. Its name only chooses the format.
        let in_memory = Output {
            path: "plan.json".into(),
            existing: None,
            workflows: Vec::new(),
            replaces: false,
        };
        let bytes = in_memory.bytes(&writing::without_key(settings, "groups"), groups)?;
        let plan = in_memory.read(bytes)?;
        let mut oracle = self.checkout.oracle(Path::new(""), "");
        oracle.options.is_trusted = true;
        oracle.options.is_private = true;
        oracle.prepare(Arc::new(plan))
    }

    /// Gives a group that generates `count` cases, in the first of the `ways` for which the trusted code
    /// gives usable reference answers. If there is no such way, the group generates nothing.
    ///
    /// `group_with` builds the group, with the keys that it is given added.
    pub(super) async fn choose_generation(
        &self,
        settings: &Value,
        count: u32,
        ways: &[ThrownErrors],
        group_with: impl Fn(Fields) -> Value,
    ) -> Result<Value, RunError> {
        if count == 0 {
            return Ok(group_with(Fields::new()));
        }
        for &errors in ways {
            let group = group_with(generation_keys(count, errors));
            let Err(error) = self.collect_reference_answers(settings, &group).await else {
                return Ok(group);
            };
            if !matches!(
                error.reason,
                Reason::ReferenceUnusable | Reason::ManifestInvalid
            ) {
                return Err(error);
            }
            console::say(&format!(
                "Note: one way of generating cases does not work. {}\n",
                one_line(&error.cause)
            ));
        }
        Ok(group_with(Fields::new()))
    }

    async fn collect_reference_answers(
        &self,
        settings: &Value,
        group: &Value,
    ) -> Result<(), RunError> {
        let run = self.prepare(settings, std::slice::from_ref(group))?;
        owner::run_job(&run, self.cancel, self.observer, |session| {
            Box::pin(async {
                session.collect_answers().await?;
                Ok(())
            })
        })
        .await
    }
}

/// What becomes of a generated input on which the trusted code throws.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ThrownErrors {
    LeftOut,
    Compared,
}

/// Gives the keys that make a group generate `count` cases from its written ones, with the base
/// commit as their reference.
fn generation_keys(count: u32, errors: ThrownErrors) -> Fields {
    let mut generate = vec![
        ("count", i64::from(count).into()),
        ("mutate", Value::Bool(true)),
    ];
    if errors == ThrownErrors::Compared {
        generate.push(("errors", "compare".into()));
    }
    vec![
        ("reference", Value::object([("rev", "base".into())])),
        ("generate", Value::object(generate)),
    ]
}
