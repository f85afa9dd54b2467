//! The JSON bodies of the frames that carry a case and its answer.

use crate::answer::{Answer, Malformed, Reply, Thrown};
use crate::question::{Arguments, Input, Question, TOO_LARGE, Target, VALUE_BYTES};
use crate::text::{ForeignText, shortened};
use crate::value::{Value, tagged};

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
            fields.extend(
                arguments
                    .fields()
                    .chain([("wants_args", Value::Bool(*wants_args))]),
            );
        }
        Input::Steps { arguments, steps } => {
            let steps = steps.iter().map(|step| {
                let name = ("name", step.name.as_str().into());
                Value::object(
                    step.arguments
                        .iter()
                        .flat_map(Arguments::fields)
                        .chain([name]),
                )
            });
            fields.extend(
                arguments
                    .fields()
                    .chain([("steps", Value::List(steps.collect()))]),
            );
        }
        Input::Command(_) => return None,
    }
    Some(Value::object(fields))
}

/// The body is a list of replies: the call's and perhaps the arguments', or one for each step.
pub fn answer(body: Value, input: &Input) -> Result<Answer, Malformed> {
    let Value::List(items) = body else {
        return Err(Malformed::Envelope);
    };
    let mut replies = items
        .into_iter()
        .map(reply)
        .collect::<Option<Vec<_>>>()
        .ok_or(Malformed::Envelope)?;
    match input {
        Input::Call { wants_args, .. } if replies.len() == 1 + usize::from(*wants_args) => {
            Ok(Answer::Call {
                reply: replies.remove(0),
                args_after: replies.pop(),
            })
        }
        Input::Steps { steps, .. } if replies.len() == steps.len() => Ok(Answer::Steps(replies)),
        _ => Err(Malformed::Envelope),
    }
}

fn reply(item: Value) -> Option<Reply> {
    let Value::Object(fields) = item else {
        return None;
    };
    let [(kind, content)] = <[_; 1]>::try_from(fields.into_vec()).ok()?;
    Some(match kind.as_str()? {
        "value" if content.to_json().len() > VALUE_BYTES => Reply::Unwritable(ForeignText::new(
            "the result is larger than the limit of 4 MiB",
        )),
        "value" => match tagged::walk(&content, &|_, _| Ok(())) {
            Ok(()) => Reply::Returned(content),
            // A date past the year 9999, say.
            Err(rule) => Reply::Unwritable(ForeignText::new(rule)),
        },
        "throws" => Reply::Threw(thrown(&content)?),
        "not_called" => Reply::NotCalled(thrown(&content)?),
        "unwritable" => Reply::Unwritable(ForeignText::new(content.as_text()?.as_bytes())),
        _ => return None,
    })
}

/// Fields that are past a limit are kept as a part that was not seen, since the error's class may be all that counts.
fn error_fields(fields: &Value) -> Option<Value> {
    fields.as_object()?;
    let is_small = fields.to_json().len() <= VALUE_BYTES;
    let checked = if is_small {
        tagged::walk(fields, &|_, _| Ok(()))
    } else {
        Err(TOO_LARGE)
    };
    Some(match checked {
        Ok(()) => fields.clone(),
        Err(rule) => Value::object([("[all]", tagged::tag("unseen", rule.into()))]),
    })
}

fn thrown(content: &Value) -> Option<Thrown> {
    let text = |value: &Value, limit| Some(shortened(&value.as_text()?.lossy(), limit));
    Some(Thrown {
        fields: Some(
            content
                .get("fields")
                .map_or_else(|| Some(Value::object([])), error_fields)?,
        ),
        types: content
            .get("types")?
            .as_list()?
            .iter()
            .take(256)
            .map(|name| text(name, 1024))
            .collect::<Option<_>>()?,
        message: text(content.get("message")?, 4 * ForeignText::LIMIT)?,
        stack: ForeignText::new(content.get("stack")?.as_text()?.as_bytes()),
    })
}
