//! For calibration: a tree holds all of its mutants at once, and each request tells the worker which one is on.

use holdout_protocol::value::{Integer, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum MutantChoice {
    /// None is on, and the worker says which ones were reached.
    Trace,
    On(usize),
}

#[derive(Default)]
pub struct MutantSelector {
    /// `None` for a tree that has no mutants.
    pub switch: Option<MutantChoice>,
    pub reached_by_load: Vec<usize>,
    pub reached_by_case: Vec<usize>,
}

impl MutantSelector {
    pub fn request(&self, request: Value) -> Value {
        let (Some(switch), Value::Object(fields)) = (self.switch, &request) else {
            return request;
        };
        let switch = match switch {
            MutantChoice::Trace => "trace".into(),
            MutantChoice::On(number) => (number as i64).into(),
        };
        Value::Object(
            fields
                .iter()
                .cloned()
                .chain([("switch".into(), switch)])
                .collect(),
        )
    }

    /// Takes the trace off a reply.
    pub fn reply(&mut self, operation: &str, mut reply: Value) -> Value {
        let Some(reached) = reply
            .take("reached")
            .filter(|_| self.switch == Some(MutantChoice::Trace))
        else {
            return reply;
        };
        let numbers = reached.children().filter_map(|number| match number {
            Value::Integer(Integer::Small(number)) => usize::try_from(*number).ok(),
            _ => None,
        });
        *if operation == "load" {
            &mut self.reached_by_load
        } else {
            &mut self.reached_by_case
        } = numbers.collect();
        reply.take("reply").unwrap_or(Value::Null)
    }
}
