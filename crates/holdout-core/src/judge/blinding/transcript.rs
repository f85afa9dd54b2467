//! Finds the judge's one message in a provider's transcript. Anything else in there voids it.

use holdout_protocol::judge::{JudgeResponse, ProviderKind};
use holdout_protocol::value;
use holdout_protocol::value::Value;

use super::{Block, ensure};

const DEPTH: usize = 32;

pub(super) fn message(response: &JudgeResponse, model: &str) -> Result<String, Block> {
    let parse = |text: &str| value::parse(text.as_bytes(), DEPTH).map_err(|_| Block::Irregular);
    match response.setup.provider {
        ProviderKind::Endpoint => completion(&parse(&response.transcript)?, model),
        ProviderKind::Codex => turn(
            &response
                .transcript
                .lines()
                .map(parse)
                .collect::<Result<Vec<_>, _>>()?,
        ),
    }
}

fn completion(reply: &Value, model: &str) -> Result<String, Block> {
    let choices = reply
        .get("choices")
        .and_then(Value::as_list)
        .ok_or(Block::Irregular)?;
    let [choice] = choices else {
        return Err(Block::NotOneAnswer);
    };
    let message = choice.get("message").ok_or(Block::Irregular)?;
    for (key, part) in message.as_object().ok_or(Block::Irregular)? {
        let is_empty = matches!(part, Value::Null) || part.as_list().is_some_and(<[_]>::is_empty);
        match &*key.lossy() {
            _ if is_empty || part.as_str() == Some("") => {}
            "role" | "content" | "reasoning" | "reasoning_content" | "reasoning_details" => {}
            "tool_calls" | "function_call" => return Err(Block::UsedTool),
            _ => return Err(Block::Irregular),
        }
    }
    ensure(word(choice, "finish_reason") == "stop", Block::Cut)?;
    ensure(word(message, "role") == "assistant", Block::Irregular)?;
    ensure(
        is_same_model(word(reply, "model"), model),
        Block::OtherModel,
    )?;
    message
        .get("content")
        .and_then(Value::as_str)
        .map(str::to_owned)
        .ok_or(Block::NotOneAnswer)
}

/// A provider may answer a name with that of its dated snapshot.
fn is_same_model(answered: &str, pinned: &str) -> bool {
    let is_date = |rest: &str| {
        rest.len() >= 4
            && rest
                .bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'-')
    };
    answered
        .strip_prefix(pinned)
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_date))
}

/// The events of `codex exec --json`.
fn turn(events: &[Value]) -> Result<String, Block> {
    let kinds = |event| {
        (
            word(event, "type"),
            event.get("item").map_or("", |item| word(item, "type")),
        )
    };
    let is_tool = |kind| {
        matches!(
            kind,
            "command_execution" | "file_change" | "mcp_tool_call" | "web_search" | "todo_list"
        )
    };
    ensure(
        !events.iter().any(|event| is_tool(kinds(event).1)),
        Block::UsedTool,
    )?;
    let is_message = |event| kinds(event) == ("item.completed", "agent_message");
    ensure(
        events.iter().filter(|event| is_message(event)).count() == 1,
        Block::NotOneAnswer,
    )?;
    let [thread, start, thoughts @ .., message, end] = events else {
        return Err(Block::Irregular);
    };
    let frame = [thread, start, end].map(kinds);
    ensure(
        frame
            == [
                ("thread.started", ""),
                ("turn.started", ""),
                ("turn.completed", ""),
            ],
        Block::Irregular,
    )?;
    let is_thought = |event| {
        matches!(
            kinds(event),
            (
                "item.started" | "item.updated" | "item.completed",
                "reasoning"
            )
        )
    };
    ensure(thoughts.iter().all(is_thought), Block::Irregular)?;
    message
        .get("item")
        .and_then(|item| item.get("text")?.as_str())
        .map(str::to_owned)
        .ok_or(Block::Irregular)
}

fn word<'a>(object: &'a Value, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}
