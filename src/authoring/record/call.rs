//! A call that may become a case, with what the tests saw of it.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::Reply;
use holdout_protocol::question::{
    Arguments, Input, Question, Step, Target, ValueRole, Visibility, check_value,
};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Value;

/// This is half of a plan's default timeout, so that a recorded case has time to spare.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Call {
    pub(super) target: Target,
    pub(super) input: Input,
    /// How the call, or each of its steps, ended in the tests. It is empty for a call from a list
    /// of inputs.
    pub(super) seen: Vec<Seen>,
    /// What the arguments became, if the call changed them.
    pub(super) args_after: Option<Reply>,
    /// The names of the tests that made the call or its steps.
    pub(super) tests: Vec<String>,
    pub(super) is_through_subclass: bool,
}

/// How a call or a step ended in the tests.
#[derive(Clone)]
pub(super) struct Seen {
    /// The reply is missing if the test never awaited the result, or did not use it up.
    pub(super) reply: Option<Reply>,
    /// Whether a mock got what was printed.
    pub(super) is_output_stubbed: bool,
    /// Whether the result was read only when the tests were over, and so may have changed.
    pub(super) was_read_late: bool,
}

impl Call {
    /// Makes a call of which nothing has been seen yet.
    pub(super) fn new(target: Target, input: Input) -> Self {
        Self {
            target,
            input,
            seen: Vec::new(),
            args_after: None,
            tests: Vec::new(),
            is_through_subclass: false,
        }
    }

    pub(super) fn question(&self) -> Question {
        Question {
            target: Arc::new(self.target.clone()),
            visibility: Visibility::Public,
            timeout: TIMEOUT,
            input: self.input.clone(),
            script: None,
        }
    }

    /// Counts the tests' calls that this one stands for: itself and its steps. The step that reads
    /// the object's state does not count, because no test made it.
    pub(super) fn traced_calls(&self) -> usize {
        let made_by_tests = self.steps().iter().filter(|step| step.name != Step::ITSELF);
        1 + made_by_tests.count()
    }

    pub(super) fn steps(&self) -> &[Step] {
        match &self.input {
            Input::Steps { steps, .. } => steps,
            _ => &[],
        }
    }
}

/// Gives the name under which a target is reported, which is its export's if it has one.
pub(super) fn name_of(target: &Target) -> String {
    match target {
        Target::Export {
            export: Some(export),
            ..
        } => export.clone(),
        _ => target.label(),
    }
}

/// Gives the arguments if a plan can hold them, or else the rule that they break.
pub(super) fn checked_arguments(
    args: &Value,
    kwargs: Option<&Value>,
    runtime: Runtime,
) -> Result<Arguments, &'static str> {
    let kwargs = kwargs.filter(|kwargs| **kwargs != Value::object([]));
    if let Some(kwargs) = kwargs
        && (kwargs.as_object().is_none() || !runtime.capabilities().has_kwargs)
    {
        return Err("kwargs must be an object, and only Python has them");
    }
    let keyword_values = kwargs.into_iter().flat_map(Value::children);
    for value in args.children().chain(keyword_values) {
        check_value(value, runtime, ValueRole::Drawn)?;
    }
    Ok(Arguments {
        args: args.clone(),
        kwargs: kwargs.cloned(),
    })
}
