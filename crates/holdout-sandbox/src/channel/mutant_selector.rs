//! Switches mutants for `plan calibrate`. A tree holds all of its mutants at once, and each request
//! tells the worker which one is on.

use holdout_protocol::value::{Integer, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum MutantChoice {
    /// No mutant is on, and the worker says which ones the code reached.
    Trace,
    /// The mutant with this number is on.
    On(usize),
}

#[derive(Default)]
pub struct MutantSelector {
    /// The choice that goes with each request, or `None` for a tree that has no mutants.
    pub switch: Option<MutantChoice>,
    /// The mutants that the last traced load reached.
    pub reached_by_load: Vec<usize>,
    /// The mutants that the last traced case reached.
    pub reached_by_case: Vec<usize>,
}

impl MutantSelector {
    /// Adds the current choice to a request.
    pub(crate) fn request(&self, request: Value) -> Value {
        let switch = match self.switch {
            None => return request,
            Some(MutantChoice::Trace) => "trace".into(),
            Some(MutantChoice::On(number)) => (number as i64).into(),
        };
        let Value::Object(fields) = request else {
            return request;
        };
        let choice = ("switch".into(), switch);
        Value::Object(fields.into_iter().chain([choice]).collect())
    }

    /// Unwraps a traced reply, which is `{reached, reply}`, and keeps the mutants that it lists.
    pub(crate) fn reply(&mut self, operation: &str, mut reply: Value) -> Value {
        let Some(reached) = reply.take("reached") else {
            return reply;
        };
        if self.switch != Some(MutantChoice::Trace) {
            return reply;
        }
        let numbers = reached.children().filter_map(mutant_number).collect();
        if operation == "load" {
            self.reached_by_load = numbers;
        } else {
            self.reached_by_case = numbers;
        }
        reply.take("reply").unwrap_or(Value::Null)
    }
}

fn mutant_number(value: &Value) -> Option<usize> {
    match value {
        Value::Integer(Integer::Small(number)) => usize::try_from(*number).ok(),
        _ => None,
    }
}
