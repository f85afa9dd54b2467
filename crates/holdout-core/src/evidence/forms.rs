//! Inputs, answers and output as a record has them. Each writer stands beside its reader.

use holdout_protocol::answer::{
    Answer, Availability, CommandResult, Exchange, Observation, Reply, Thrown,
};
use holdout_protocol::question::{Arguments, CommandInput, Input, Step, Visibility};
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::{Secrets, Value, tagged};

use super::audit::{EvidenceFlaw, ensure};
use super::calls;
use super::fields::{Fields, Read, micros, typed};
use super::recorded::Recorded;
use crate::cases::{CaseId, ReferenceAnswers};
use crate::inputs::Draft;
use crate::plan::Plan;

pub(super) type Written = Vec<(&'static str, Value)>;

/// How much a line has of the two things that a container says about a case.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kept {
    pub(super) answer: Availability,
    pub(super) output: Availability,
}

pub(super) fn observation(observation: &Observation, secrets: &Secrets) -> (Written, Kept) {
    let mut fields = vec![(
        "hidden",
        Value::Bool(observation.visibility == Visibility::Hidden),
    )];
    if let Some(Exchange { nonce, sent, ended }) = &observation.exchange {
        fields.extend([
            ("nonce", nonce.as_str().into()),
            ("sent", micros(*sent)),
            ("ended", micros(*ended)),
        ]);
    }
    let field = |is_whole| {
        if is_whole {
            Availability::Available
        } else {
            Availability::Redacted
        }
    };
    let (result, answer) = match &observation.result {
        Err(no_answer) => (("lapse", typed(no_answer)), Availability::Unsupported),
        Ok(given) if secrets.is_empty() => (("answer", answer(given)), Availability::Available),
        Ok(given) => {
            let kept = answer(&given.redacted(secrets));
            let is_whole = kept == answer(given);
            (("answer", kept), field(is_whole))
        }
    };
    fields.push(result);
    if let Some(seen) = &observation.calls {
        fields.extend([
            ("boundaries", calls::boundaries(observation)),
            ("calls", calls::written(seen, secrets)),
        ]);
    }
    fields.extend(
        observation
            .other_calls
            .as_ref()
            .map(|seen| ("other_calls", calls::written(seen, secrets))),
    );
    let output = secrets.text(&observation.output);
    fields.extend((output != ForeignText::default()).then(|| ("output", text(&output))));
    (
        fields,
        Kept {
            answer,
            output: field(output == observation.output),
        },
    )
}

pub(super) fn read_observation(fields: &mut Fields) -> Read<(Observation, Recorded)> {
    let nonce: Option<String> = fields.typed("nonce")?;
    let exchange = nonce.map(|nonce| {
        Ok(Exchange {
            nonce,
            sent: fields.time("sent")?,
            ended: fields.time("ended")?,
        })
    });
    let outcomes = fields.typed::<Option<_>>("assertions")?.unwrap_or_default();
    let observation = Observation {
        exchange: exchange.transpose()?,
        visibility: if fields.typed("hidden")? {
            Visibility::Hidden
        } else {
            Visibility::Public
        },
        result: match fields.optional("answer") {
            Some(answer) => Ok(read_answer(answer)?),
            None => Err(fields.typed("lapse")?),
        },
        output: fields
            .optional("output")
            .map(read_text)
            .transpose()?
            .unwrap_or_default(),
        calls: fields.optional("calls").map(calls::read).transpose()?,
        other_calls: fields
            .optional("other_calls")
            .map(calls::read)
            .transpose()?,
    };
    let recorded = match fields.typed::<Option<Kept>>("fields")? {
        Some(kept) => Recorded {
            answer: kept.answer,
            outcomes,
        },
        None => Recorded::NOTHING,
    };
    let sorted = |value: Value| serde_json::from_str::<serde_json::Value>(&value.to_json()).ok();
    let boundaries = observation
        .calls
        .as_ref()
        .map(|_| calls::boundaries(&observation));
    ensure(
        fields.optional("boundaries").map(sorted) == boundaries.map(sorted),
        EvidenceFlaw::Malformed,
    )?;
    Ok((observation, recorded))
}

pub(super) fn reference_answers(
    reference_answers: &ReferenceAnswers,
    secrets: &Secrets,
) -> Written {
    let mut fields = vec![("case", reference_answers.id.to_string().into())];
    if let Some(draft) = &reference_answers.draft {
        fields.extend(draft.parent.map(|parent| ("parent", typed(&parent))));
        fields.push(("input", input(&draft.input)));
    }
    fields.extend(
        reference_answers
            .is_whole
            .then_some(("whole", Value::Bool(true))),
    );
    fields.push((
        "accepted",
        reference_answers
            .answers
            .iter()
            .map(|given| answer(&given.redacted(secrets)))
            .collect(),
    ));
    fields
}

pub(super) fn read_reference_answers(fields: &mut Fields, plan: &Plan) -> Read<ReferenceAnswers> {
    let id = read_id(fields, plan)?;
    let draft = id.is_generated(plan).then(|| {
        Ok(Draft {
            parent: fields.typed("parent")?,
            input: read_input(fields.take("input")?)?,
        })
    });
    let draft = draft.transpose()?;
    let is_whole = fields.typed::<Option<bool>>("whole")?.unwrap_or(false);
    let reference_answers = ReferenceAnswers {
        id,
        draft,
        answers: fields.list("accepted", read_answer)?,
        is_whole,
    };
    if id.needs_reference(plan) && reference_answers.case(plan).is_some() {
        Ok(reference_answers)
    } else {
        Err(EvidenceFlaw::ForeignCase)
    }
}

pub(super) fn read_id(fields: &mut Fields, plan: &Plan) -> Read<CaseId> {
    CaseId::parse(&fields.typed::<String>("case")?, plan).ok_or(EvidenceFlaw::ForeignCase)
}

pub(super) fn text(text: &ForeignText) -> Value {
    let (text, dropped) = text.stored();
    Value::object(
        [("text", text.into())]
            .into_iter()
            .chain((dropped > 0).then(|| ("bytes_not_kept", typed(&dropped)))),
    )
}

pub(super) fn read_text(value: Value) -> Read<ForeignText> {
    Fields::read(value, |fields| {
        Ok(ForeignText::restored(
            &fields.typed::<String>("text")?,
            fields.typed::<Option<u64>>("bytes_not_kept")?.unwrap_or(0),
        ))
    })
}

pub(super) fn answer(answer: &Answer) -> Value {
    Value::object(match answer {
        Answer::Call {
            reply: result,
            args_after,
        } => [("call", reply(result))]
            .into_iter()
            .chain(args_after.as_ref().map(|args| ("args_after", reply(args))))
            .collect(),
        Answer::Steps(replies) => vec![("steps", replies.iter().map(reply).collect())],
        Answer::Command(result) => vec![
            ("exit", result.exit.into()),
            ("stdout", tagged::text_or_bytes(&result.stdout)),
            ("stderr", tagged::text_or_bytes(&result.stderr)),
            (
                "files",
                result
                    .files
                    .iter()
                    .map(|(name, content)| file(name, content.as_deref()))
                    .collect(),
            ),
        ],
        Answer::Entries(answers) => vec![
            ("import", self::answer(&answers[0])),
            ("require", self::answer(&answers[1])),
        ],
        Answer::Dropped(wrong) => vec![("dropped", typed(wrong))],
    })
}

fn read_answer(value: Value) -> Read<Answer> {
    if value.get("import").is_none() {
        return read_single_answer(value);
    }
    Fields::read(value, |fields| {
        let imported = read_single_answer(fields.take("import")?)?;
        let required = read_single_answer(fields.take("require")?)?;
        Ok(Answer::Entries(Box::new([imported, required])))
    })
}

fn read_single_answer(value: Value) -> Read<Answer> {
    let has = ["steps", "exit", "dropped"].map(|key| value.get(key).is_some());
    Fields::read(value, |fields| {
        Ok(match has {
            [true, ..] => Answer::Steps(fields.list("steps", read_reply)?),
            [_, true, _] => Answer::Command(Box::new(CommandResult {
                exit: fields.typed("exit")?,
                stdout: read_bytes(&fields.take("stdout")?)?,
                stderr: read_bytes(&fields.take("stderr")?)?,
                files: fields.list("files", read_file)?,
            })),
            [.., true] => Answer::Dropped(fields.typed("dropped")?),
            _ => Answer::Call {
                reply: read_reply(fields.take("call")?)?,
                args_after: fields.optional("args_after").map(read_reply).transpose()?,
            },
        })
    })
}

fn reply(reply: &Reply) -> Value {
    let thrown = |Thrown {
                      types,
                      message,
                      stack,
                      fields,
                  }: &Thrown| {
        let words = [
            ("types", typed(types)),
            ("message", message.as_str().into()),
            ("stack", text(stack)),
        ];
        Value::object(
            words
                .into_iter()
                .chain(fields.clone().map(|fields| ("fields", fields))),
        )
    };
    Value::object([match reply {
        Reply::Returned(value) => ("returned", value.clone()),
        Reply::Threw(error) => ("threw", thrown(error)),
        Reply::NotCalled(error) => ("not_called", thrown(error)),
        Reply::Unwritable(why) => ("unwritable", text(why)),
    }])
}

fn read_reply(value: Value) -> Read<Reply> {
    let thrown = |value| {
        Fields::read(value, |fields| {
            Ok(Thrown {
                types: fields.typed("types")?,
                message: fields.typed("message")?,
                stack: read_text(fields.take("stack")?)?,
                fields: fields.optional("fields"),
            })
        })
    };
    Fields::read(value, |fields| {
        if let Some(value) = fields.optional("returned") {
            Ok(Reply::Returned(value))
        } else if let Some(error) = fields.optional("threw") {
            thrown(error).map(Reply::Threw)
        } else if let Some(error) = fields.optional("not_called") {
            thrown(error).map(Reply::NotCalled)
        } else {
            read_text(fields.take("unwritable")?).map(Reply::Unwritable)
        }
    })
}

fn input(input: &Input) -> Value {
    let listed = |arguments: &Arguments| -> Written { arguments.fields().collect() };
    let step = |step: &Step| {
        Value::object(
            step.arguments
                .iter()
                .flat_map(listed)
                .chain([("name", step.name.as_str().into())]),
        )
    };
    Value::object(match input {
        Input::Call {
            arguments,
            wants_args,
        } => [
            listed(arguments),
            vec![("wants_args", Value::Bool(*wants_args))],
        ]
        .concat(),
        Input::Steps { arguments, steps } => [
            listed(arguments),
            vec![("steps", steps.iter().map(step).collect())],
        ]
        .concat(),
        Input::Command(command) => vec![
            ("args", typed(&command.args)),
            ("stdin", tagged::text_or_bytes(&command.stdin)),
            ("env", typed(&command.env)),
            (
                "files",
                command
                    .files
                    .iter()
                    .map(|(name, content)| file(name, Some(content)))
                    .collect(),
            ),
            ("wanted_files", typed(&command.wanted_files)),
            ("wants_stdout", Value::Bool(command.wants_stdout)),
            ("wants_stderr", Value::Bool(command.wants_stderr)),
        ],
    })
}

fn read_input(value: Value) -> Read<Input> {
    let listed = |fields: &mut Fields| {
        fields.optional("args").map(|args| Arguments {
            args,
            kwargs: fields.optional("kwargs"),
        })
    };
    let step = |value| {
        Fields::read(value, |fields| {
            Ok(Step {
                name: fields.typed("name")?,
                arguments: listed(fields),
            })
        })
    };
    let has = ["stdin", "steps"].map(|key| value.get(key).is_some());
    Fields::read(value, |fields| {
        Ok(match has {
            [true, _] => Input::Command(Box::new(CommandInput {
                args: fields.typed("args")?,
                stdin: read_bytes(&fields.take("stdin")?)?,
                env: fields.typed("env")?,
                files: fields.list("files", |file| {
                    read_file(file).map(|(name, content)| (name, content.unwrap_or_default()))
                })?,
                wanted_files: fields.typed("wanted_files")?,
                wants_stdout: fields.typed("wants_stdout")?,
                wants_stderr: fields.typed("wants_stderr")?,
            })),
            [_, true] => Input::Steps {
                arguments: listed(fields).ok_or(EvidenceFlaw::Malformed)?,
                steps: fields.list("steps", step)?,
            },
            _ => Input::Call {
                arguments: listed(fields).ok_or(EvidenceFlaw::Malformed)?,
                wants_args: fields.typed("wants_args")?,
            },
        })
    })
}

fn file(name: &str, content: Option<&[u8]>) -> Value {
    Value::object(
        [("name", name.into())]
            .into_iter()
            .chain(content.map(|content| ("content", tagged::text_or_bytes(content)))),
    )
}

fn read_file(value: Value) -> Read<(String, Option<Vec<u8>>)> {
    Fields::read(value, |fields| {
        Ok((
            fields.typed("name")?,
            fields
                .optional("content")
                .as_ref()
                .map(read_bytes)
                .transpose()?,
        ))
    })
}

fn read_bytes(value: &Value) -> Read<Vec<u8>> {
    tagged::as_bytes(value).ok_or(EvidenceFlaw::Malformed)
}
