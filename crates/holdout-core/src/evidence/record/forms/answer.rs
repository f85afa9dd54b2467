//! What a call or a command gave, as a record has it. The keys of an answer tell its kind.

use holdout_protocol::answer::{Answer, CommandResult, Reply, Thrown};
use holdout_protocol::value::{Value, tagged};

use super::content::{file, read_bytes, read_file, read_text, text};
use super::transcript::{read_readings, read_transcript, readings, transcript};
use crate::evidence::record::fields::{Fields, Read, typed};

pub(crate) fn answer(given: &Answer) -> Value {
    match given {
        Answer::Call {
            reply: result,
            args_after,
        } => {
            let mut fields = vec![("call", reply(result))];
            if let Some(args_after) = args_after {
                fields.push(("args_after", reply(args_after)));
            }
            Value::object(fields)
        }
        Answer::Steps(replies) => Value::object([("steps", replies.iter().map(reply).collect())]),
        Answer::Command(result) => command_result(result),
        Answer::Scenario(seen) => transcript(seen),
        Answer::Readings(seen) => readings(seen),
        Answer::Entries(answers) => {
            let [imported, required] = &**answers;
            Value::object([("import", answer(imported)), ("require", answer(required))])
        }
        Answer::Dropped(wrong) => Value::object([("dropped", typed(wrong))]),
    }
}

pub(super) fn read_answer(value: Value) -> Read<Answer> {
    if value.get("import").is_none() {
        return read_single_answer(value);
    }
    Fields::read(value, |fields| {
        let imported = read_single_answer(fields.take("import")?)?;
        let required = read_single_answer(fields.take("require")?)?;
        Ok(Answer::Entries(Box::new([imported, required])))
    })
}

/// Reads the answer of one entry point.
fn read_single_answer(value: Value) -> Read<Answer> {
    Fields::read(value, |fields| {
        if fields.has("steps") {
            Ok(Answer::Steps(fields.list("steps", read_reply)?))
        } else if fields.has("exit") {
            Ok(Answer::Command(Box::new(read_command_result(fields)?)))
        } else if fields.has("requests") {
            read_transcript(fields).map(Answer::Scenario)
        } else if fields.has("readings") {
            read_readings(fields).map(Answer::Readings)
        } else if fields.has("dropped") {
            Ok(Answer::Dropped(fields.typed("dropped")?))
        } else {
            Ok(Answer::Call {
                reply: read_reply(fields.take("call")?)?,
                args_after: fields.if_present("args_after", read_reply)?,
            })
        }
    })
}

fn command_result(result: &CommandResult) -> Value {
    let files = result
        .files
        .iter()
        .map(|(name, content)| file(name, content.as_deref()));
    Value::object([
        ("exit", result.exit.into()),
        ("stdout", tagged::text_or_bytes(&result.stdout)),
        ("stderr", tagged::text_or_bytes(&result.stderr)),
        ("files", files.collect()),
    ])
}

fn read_command_result(fields: &mut Fields) -> Read<CommandResult> {
    Ok(CommandResult {
        exit: fields.typed("exit")?,
        stdout: read_bytes(fields.take("stdout")?)?,
        stderr: read_bytes(fields.take("stderr")?)?,
        files: fields.list("files", read_file)?,
    })
}

fn reply(reply: &Reply) -> Value {
    let field = match reply {
        Reply::Returned(value) => ("returned", value.clone()),
        Reply::Threw(error) => ("threw", thrown(error)),
        Reply::NotCalled(error) => ("not_called", thrown(error)),
        Reply::Unwritable(why) => ("unwritable", text(why)),
    };
    Value::object([field])
}

fn read_reply(value: Value) -> Read<Reply> {
    Fields::read(value, |fields| {
        if let Some(value) = fields.optional("returned") {
            Ok(Reply::Returned(value))
        } else if let Some(error) = fields.optional("threw") {
            read_thrown(error).map(Reply::Threw)
        } else if let Some(error) = fields.optional("not_called") {
            read_thrown(error).map(Reply::NotCalled)
        } else {
            read_text(fields.take("unwritable")?).map(Reply::Unwritable)
        }
    })
}

fn thrown(error: &Thrown) -> Value {
    let mut fields = vec![
        ("types", typed(&error.types)),
        ("message", error.message.as_str().into()),
        ("stack", text(&error.stack)),
    ];
    if let Some(own_fields) = &error.fields {
        fields.push(("fields", own_fields.clone()));
    }
    Value::object(fields)
}

fn read_thrown(value: Value) -> Read<Thrown> {
    Fields::read(value, |fields| {
        Ok(Thrown {
            types: fields.typed("types")?,
            message: fields.typed("message")?,
            stack: read_text(fields.take("stack")?)?,
            fields: fields.optional("fields"),
        })
    })
}
