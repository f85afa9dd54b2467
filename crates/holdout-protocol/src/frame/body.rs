//! The JSON bodies of the frames that carry a case and its answer.

use crate::answer::{Answer, Malformed, Reply, Thrown};
use crate::question::{Input, Question, Step, TOO_LARGE, Target, VALUE_BYTES};
use crate::text::{ForeignText, shortened};
use crate::value::{Value, tagged};

/// The most class names that are kept of one thrown error.
const MAX_CLASSES: usize = 256;
const CLASS_NAME_BYTES: usize = 1024;
const MESSAGE_BYTES: usize = 4 * ForeignText::LIMIT;

/// Writes the request that puts a question to a module. Gives `None` for a command, whose driver
/// has requests of its own.
pub fn request(question: &Question) -> Option<Value> {
    let Target::Export { module, export } = &*question.target else {
        return None;
    };
    let mut fields = vec![
        ("module", module.as_str().into()),
        ("export", export.as_deref().map_or(Value::Null, Value::from)),
    ];
    match &question.input {
        Input::Call {
            arguments,
            wants_args,
        } => {
            fields.extend(arguments.fields());
            fields.push(("wants_args", Value::Bool(*wants_args)));
        }
        Input::Steps { arguments, steps } => {
            fields.extend(arguments.fields());
            fields.push(("steps", steps.iter().map(step_request).collect()));
        }
        Input::Command(_) | Input::Scenario(_) => return None,
    }
    Some(Value::object(fields))
}

/// Reads the body of a container's answer to `input`.
///
/// The body is a list of replies, and must have exactly those that were asked for. A call has one
/// for its result, and a second for its arguments if those are wanted. A series of steps has one
/// for each step.
pub fn answer(body: Value, input: &Input) -> Result<Answer, Malformed> {
    let Value::List(items) = body else {
        return Err(Malformed::Envelope);
    };
    let replies: Option<Vec<_>> = items.into_iter().map(read_reply).collect();
    let mut replies = replies.ok_or(Malformed::Envelope)?;
    match input {
        Input::Call { wants_args, .. } if replies.len() == 1 + usize::from(*wants_args) => {
            let reply = replies.remove(0);
            let args_after = replies.pop();
            Ok(Answer::Call { reply, args_after })
        }
        Input::Steps { steps, .. } if replies.len() == steps.len() => Ok(Answer::Steps(replies)),
        _ => Err(Malformed::Envelope),
    }
}

fn step_request(step: &Step) -> Value {
    let mut fields = Vec::new();
    if let Some(arguments) = &step.arguments {
        fields.extend(arguments.fields());
    }
    fields.push(("name", step.name.as_str().into()));
    Value::object(fields)
}

/// Reads an object with a single key, which names the kind of the reply.
fn read_reply(item: Value) -> Option<Reply> {
    let Value::Object(fields) = item else {
        return None;
    };
    let [(kind, content)] = <[_; 1]>::try_from(fields.into_vec()).ok()?;
    Some(match kind.as_str()? {
        "value" => read_result(content),
        "throws" => Reply::Threw(read_thrown(&content)?),
        "not_called" => Reply::NotCalled(read_thrown(&content)?),
        "unwritable" => Reply::Unwritable(ForeignText::new(content.as_text()?.as_bytes())),
        _ => return None,
    })
}

fn read_result(result: Value) -> Reply {
    if result.to_json().len() > VALUE_BYTES {
        let why = "the result is larger than the limit of 4 MiB";
        return Reply::Unwritable(ForeignText::new(why));
    }
    match check_tags(&result) {
        Ok(()) => Reply::Returned(result),
        // Honest code can cause a broken tag, by returning a date past the year 9999 for example.
        Err(rule) => Reply::Unwritable(ForeignText::new(rule)),
    }
}

fn read_thrown(content: &Value) -> Option<Thrown> {
    let text = |value: &Value, limit| Some(shortened(&value.as_text()?.lossy(), limit));
    let fields = match content.get("fields") {
        Some(fields) => read_error_fields(fields)?,
        None => Value::object([]),
    };
    let class_names = content.get("types")?.as_list()?;
    let types = class_names
        .iter()
        .take(MAX_CLASSES)
        .map(|name| text(name, CLASS_NAME_BYTES))
        .collect::<Option<_>>()?;
    Some(Thrown {
        fields: Some(fields),
        types,
        message: text(content.get("message")?, MESSAGE_BYTES)?,
        stack: ForeignText::new(content.get("stack")?.as_text()?.as_bytes()),
    })
}

/// Reads the fields of a thrown error, which must be an object.
///
/// Fields that are too large or have a broken tag become one unseen part. They do not spoil the
/// whole reply, because the error's class may be all that the case compares.
fn read_error_fields(fields: &Value) -> Option<Value> {
    fields.as_object()?;
    let checked = if fields.to_json().len() > VALUE_BYTES {
        Err(TOO_LARGE)
    } else {
        check_tags(fields)
    };
    Some(match checked {
        Ok(()) => fields.clone(),
        Err(rule) => Value::object([("[all]", tagged::tag("unseen", rule.into()))]),
    })
}

fn check_tags(value: &Value) -> Result<(), &'static str> {
    tagged::walk(value, &|_, _| Ok(()))
}
