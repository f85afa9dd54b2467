//! Has a supervisor load and unload a module, and explains a load that failed.

use std::time::Duration;

use holdout_protocol::answer::NoAnswer;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Target;
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::Value;

use super::request;
use crate::channel::Channel;
use crate::drivers::driver::Module;

const UNLOAD_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether the pod's process has this module loaded, with the entry point that is to be asked.
pub(super) fn is_loaded(channel: &Channel, module: &Module) -> bool {
    let Some((name, entry_point)) = &channel.loaded else {
        return false;
    };
    // A shared process has both of a package's entry points.
    let is_shared = channel.workspace.setting.isolation == Isolation::Shared;
    let has_entry_point = is_shared || *entry_point == channel.entry_point;
    has_entry_point && module.targets.first().map(Target::module) == Some(name)
}

/// Ends the process that has a module loaded. The pod is spent unless the supervisor confirms that.
pub(super) async fn unload(channel: &mut Channel) -> Result<(), RunError> {
    if channel.loaded.is_none() {
        return Ok(());
    }
    let reply = request::send(
        channel,
        "hello",
        Value::Null,
        UNLOAD_TIMEOUT,
        &mut ForeignText::default(),
    )
    .await?;
    if reply != Ok(Value::Bool(true)) || channel.loaded.is_some() {
        channel.mark_spent();
    }
    Ok(())
}

/// Loads the module. Gives the targets that cannot be asked, and says why in `log`.
pub(super) async fn load(
    channel: &mut Channel,
    module: &Module,
    log: &mut ForeignText,
) -> Result<Vec<Target>, RunError> {
    let name = module.targets.first().map_or("", Target::module);
    channel.loaded = Some((name.to_owned(), channel.entry_point));
    let exports = module.targets.iter().map(|target| match target {
        Target::Export {
            export: Some(export),
            ..
        } => export.as_str().into(),
        _ => Value::Null,
    });
    let load = Value::object([
        ("module", name.into()),
        ("exports", Value::List(exports.collect())),
    ]);
    let load = request::with_entry_point(load, channel.entry_point);
    let reply = request::send(channel, "load", load, module.timeout, log).await?;

    // The reply is a list, with a message for each export that is missing and null for each of the
    // others. For a package with two entry points, `true` follows them.
    let mut problems = reply.as_ref().ok().and_then(Value::as_list);
    channel.has_two_entry_points = false;
    if let Some([others @ .., Value::Bool(true)]) = problems {
        channel.has_two_entry_points = true;
        problems = Some(others);
    }
    if let Some(problems) = problems
        && problems.len() == module.targets.len()
    {
        return Ok(missing_targets(module, problems, log));
    }

    explain_failure(
        reply.err(),
        module,
        channel.workspace.setting.limits.memory_mib,
        log,
    );
    channel.mark_spent();
    Ok(module.targets.clone())
}

fn missing_targets(module: &Module, problems: &[Value], log: &mut ForeignText) -> Vec<Target> {
    let mut missing = Vec::new();
    for (target, problem) in module.targets.iter().zip(problems) {
        if let Some(message) = problem.as_text() {
            log.push(&[message.as_bytes(), b"\n"].concat());
            missing.push(target.clone());
        }
    }
    missing
}

fn explain_failure(
    no_answer: Option<NoAnswer>,
    module: &Module,
    memory_mib: i64,
    log: &mut ForeignText,
) {
    match no_answer {
        // The log has the module's own error already.
        Some(NoAnswer::NotLoaded) => {}
        Some(NoAnswer::TimedOut) => {
            let advice = "Do less on import, or raise case_timeout_secs in the plan: a module \
                has as long to load as its slowest case has to run, and at least 10 seconds.";
            let seconds = module.timeout.as_secs_f64();
            log.push_keeping_end(
                format!("\nLoading passed its limit of {seconds} seconds. {advice}").as_bytes(),
            );
        }
        Some(NoAnswer::OutOfMemory) => {
            let advice = "Do less on import, or raise limits.memory_mib in the plan.";
            log.push_keeping_end(
                format!("\nLoading ran out of memory, at {memory_mib} MiB. {advice}").as_bytes(),
            );
        }
        _ => log.push(b"The module ended or disturbed its process while it loaded."),
    }
}
