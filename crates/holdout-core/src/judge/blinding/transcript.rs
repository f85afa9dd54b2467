//! Finds the judge's one message in a provider's transcript. Anything else in there voids it.

use holdout_protocol::judge::{JudgeResponse, ProviderKind};
use holdout_protocol::value;
use holdout_protocol::value::Value;

use super::grades::Block;

const DEPTH: usize = 32;

/// Gives the text of the judge's message. `model` is the one that the plan names.
pub(super) fn message(response: &JudgeResponse, model: &str) -> Result<String, Block> {
    let parse = |text: &str| value::parse(text.as_bytes(), DEPTH).map_err(|_| Block::Irregular);
    match response.setup.provider {
        ProviderKind::Endpoint => message_of_completion(&parse(&response.transcript)?, model),
        ProviderKind::Codex => {
            let events: Result<Vec<_>, _> = response.transcript.lines().map(parse).collect();
            message_of_turn(&events?)
        }
    }
}

/// Reads a chat completion, which must be one whole message from the plan's model.
fn message_of_completion(reply: &Value, model: &str) -> Result<String, Block> {
    let Some(choices) = reply.get("choices").and_then(Value::as_list) else {
        return Err(Block::Irregular);
    };
    let [choice] = choices else {
        return Err(Block::NotOneAnswer);
    };
    let message = choice.get("message").ok_or(Block::Irregular)?;
    check_parts(message)?;
    if word(choice, "finish_reason") != "stop" {
        return Err(Block::Cut);
    }
    if word(message, "role") != "assistant" {
        return Err(Block::Irregular);
    }
    if !is_same_model(word(reply, "model"), model) {
        return Err(Block::OtherModel);
    }
    let content = message.get("content").and_then(Value::as_str);
    content.map(str::to_owned).ok_or(Block::NotOneAnswer)
}

/// Refuses a message that has more than its text and the model's reasoning.
fn check_parts(message: &Value) -> Result<(), Block> {
    for (key, part) in message.as_object().ok_or(Block::Irregular)? {
        if is_empty(part) {
            continue;
        }
        match &*key.lossy() {
            "role" | "content" | "reasoning" | "reasoning_content" | "reasoning_details" => {}
            "thinking_blocks" | "thought" | "thought_signature" | "thought_signatures" => {}
            // LiteLLM and Gemini wrap what OpenAI's form has no place for.
            "provider_specific_fields" | "extra_content" | "google" => check_parts(part)?,
            "tool_calls" | "function_call" => return Err(Block::UsedTool),
            "refusal" => return Err(Block::Refused),
            _ => return Err(Block::Irregular),
        }
    }
    Ok(())
}

fn is_empty(part: &Value) -> bool {
    match part {
        Value::Null => true,
        Value::List(items) => items.is_empty(),
        _ => part.as_str() == Some(""),
    }
}

/// Tells whether the pinned model answered. A provider may give the name of its dated snapshot.
fn is_same_model(answered: &str, pinned: &str) -> bool {
    let Some(suffix) = answered.strip_prefix(pinned) else {
        return false;
    };
    suffix.is_empty() || suffix.strip_prefix('-').is_some_and(is_date)
}

fn is_date(text: &str) -> bool {
    let is_of_date = |byte: u8| byte.is_ascii_digit() || byte == b'-';
    text.len() >= 4 && text.bytes().all(is_of_date)
}

/// Reads the events of `codex exec --json`, which must be one turn of reasoning and one message.
fn message_of_turn(events: &[Value]) -> Result<String, Block> {
    if events.iter().any(is_tool_use) {
        return Err(Block::UsedTool);
    }
    if events.iter().filter(|event| is_message(event)).count() != 1 {
        return Err(Block::NotOneAnswer);
    }
    let [thread, start, thoughts @ .., message, end] = events else {
        return Err(Block::Irregular);
    };
    let is_one_turn = is_marker(thread, "thread.started")
        && is_marker(start, "turn.started")
        && is_marker(end, "turn.completed");
    // If nothing else is the one message, then `message` is.
    if !is_one_turn || !thoughts.iter().all(is_thought) {
        return Err(Block::Irregular);
    }
    let item = message.get("item").ok_or(Block::Irregular)?;
    let text = item.get("text").and_then(Value::as_str);
    text.map(str::to_owned).ok_or(Block::Irregular)
}

fn is_tool_use(event: &Value) -> bool {
    matches!(
        item_type(event),
        "command_execution" | "file_change" | "mcp_tool_call" | "web_search" | "todo_list"
    )
}

fn is_message(event: &Value) -> bool {
    word(event, "type") == "item.completed" && item_type(event) == "agent_message"
}

fn is_thought(event: &Value) -> bool {
    let stages = ["item.started", "item.updated", "item.completed"];
    stages.contains(&word(event, "type")) && item_type(event) == "reasoning"
}

/// Tells whether the event has this type, and no item of any type.
fn is_marker(event: &Value, wanted: &str) -> bool {
    word(event, "type") == wanted && item_type(event).is_empty()
}

fn item_type(event: &Value) -> &str {
    event.get("item").map_or("", |item| word(item, "type"))
}

/// Gives the text of a field, which is empty if the object has no such text.
fn word<'a>(object: &'a Value, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}
