//! For calibration: a tree holds all of its mutants at once, and each request tells the worker which one is on.

use std::time::Duration;

use super::{Lane, wire};
use crate::fault::Fault;
use crate::question::{Answer, Lapse, Malformed, Question};
use crate::text::ForeignText;
use crate::value::{Integer, Value};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Switch {
    /// None is on, and the worker says which ones were reached.
    Trace,
    On(usize),
}

#[derive(Default)]
pub(crate) struct Switchboard {
    /// `None` for a tree that has no mutants.
    pub(crate) switch: Option<Switch>,
    pub(crate) reached_by_load: Vec<usize>,
    pub(crate) reached_by_case: Vec<usize>,
}

impl Lane {
    /// Asks several cases of the loaded module in one process, which spares a surviving mutant a process for each.
    pub(crate) async fn ask_together(
        &mut self,
        questions: &[&Question],
        timeout: Duration,
    ) -> Result<Result<Vec<Answer>, Lapse>, Fault> {
        let batch = questions.iter().map(|question| wire::request(question)).collect::<Option<Value>>();
        let (Some(batch), Some(_), Some(first)) = (batch, self.switchboard.switch, questions.first()) else {
            return Err(Fault::bug("only a tree with mutants is asked in batches"));
        };
        self.exposure = Some(first.exposure);
        let request = Value::object([("batch", batch)]);
        let reply = self.call("ask", request, timeout, &mut ForeignText::default()).await?;
        Ok(reply.and_then(|reply| match reply {
            Value::List(bodies) if bodies.len() == questions.len() => {
                let answers =
                    bodies.into_iter().zip(questions).map(|(body, question)| wire::answer(body, &question.input));
                answers.collect::<Result<_, _>>().map_err(Lapse::Invalid)
            }
            _ => Err(Lapse::Invalid(Malformed::Envelope)),
        }))
    }
}

impl Switchboard {
    pub(super) fn request(&self, request: Value) -> Value {
        let (Some(switch), Value::Object(fields)) = (self.switch, &request) else { return request };
        let switch = match switch {
            Switch::Trace => "trace".into(),
            Switch::On(number) => (number as i64).into(),
        };
        Value::Object(fields.iter().cloned().chain([("switch".into(), switch)]).collect())
    }

    /// Takes the trace off a reply.
    pub(super) fn reply(&mut self, operation: &str, mut reply: Value) -> Value {
        let Some(reached) = reply.take("reached").filter(|_| self.switch == Some(Switch::Trace)) else { return reply };
        let numbers = reached.children().filter_map(|number| match number {
            Value::Integer(Integer::Small(number)) => usize::try_from(*number).ok(),
            _ => None,
        });
        *if operation == "load" { &mut self.reached_by_load } else { &mut self.reached_by_case } = numbers.collect();
        reply.take("reply").unwrap_or(Value::Null)
    }
}
