//! Writes a new plan, and adds groups to an existing one. Each case gets a line of its own, and
//! in YAML so does each step of a scenario.

use holdout_core::plan::PlanText;
use holdout_core::plan::syntax::Document;
use holdout_protocol::error::RunError;
use holdout_protocol::value::{Text, Value};

use super::edits::{Editor, Step};
use super::flow;
use super::flow::Format;

const DEFAULT_INDENT: &str = "  ";

/// Gives the text of a new plan. `settings` is an object with every key of the plan but `groups`.
pub(in crate::authoring) fn plan_text(settings: &Value, groups: &[Value], is_yaml: bool) -> String {
    let format = Format::of(is_yaml);
    let settings: Vec<_> = settings
        .as_object()
        .unwrap_or_default()
        .iter()
        .map(|(key, item)| flow::entry(Some(key), item, format))
        .collect();
    match format {
        Format::Yaml => {
            format!(
                "{}\ngroups:\n{}",
                settings.join("\n"),
                yaml_groups(groups, DEFAULT_INDENT)
            )
        }
        Format::Json => {
            let groups: Vec<_> = groups.iter().map(json_group).collect();
            format!(
                "{{\n  {},\n  \"groups\": [\n{}\n  ]\n}}\n",
                settings.join(",\n  "),
                groups.join(",\n")
            )
        }
    }
}

/// Gives the text of `plan` with `groups` after its own, and without any old group that has one of
/// their names. Everything else keeps its text.
pub(in crate::authoring) fn with_groups(
    plan: PlanText,
    groups: &[Value],
) -> Result<Vec<u8>, RunError> {
    let text_of = |bytes| PlanText {
        bytes,
        is_yaml: plan.is_yaml,
        keys: Vec::new(),
    };
    let mut editor = Editor::open(text_of(plan.bytes.clone()))?;
    let kept = groups_that_stay(editor.root(), groups);
    let all_groups: Value = kept.iter().chain(groups).cloned().collect();
    let mut fields: Vec<_> = fields_except(editor.root(), "groups").cloned().collect();
    fields.push(("groups".into(), all_groups.clone()));
    let intended = Value::Object(fields.into());

    // The replaced groups are removed first. If none stays, the key `groups` goes too.
    let keeps_key = !kept.is_empty();
    if keeps_key {
        editor.set(&[Step::Key("groups")], Value::from_iter(kept))?;
    } else if editor.root().get("groups").is_some() {
        editor.remove_field(&[], "groups")?;
    }
    let cleared = editor.finish()?;

    // Appending lines works only if the groups come last in the file and are in block style.
    // Reading the result back shows whether they do.
    if plan.is_yaml
        && let Ok(text) = std::str::from_utf8(&cleared)
    {
        let key_line = if keeps_key { "" } else { "groups:\n" };
        let lines = key_line.to_owned() + &yaml_groups(groups, indent_of_groups(text));
        let appended = text_of(with_lines(text, &lines).into_bytes());
        if Document::parse(&appended).is_ok_and(|document| document.root == intended) {
            return Ok(appended.bytes);
        }
    }

    let mut editor = Editor::open(text_of(cleared))?;
    if keeps_key {
        editor.set(&[Step::Key("groups")], all_groups)?;
    } else {
        editor.set(&[], intended)?;
    }
    editor.finish()
}

fn groups_that_stay(plan: &Value, new_groups: &[Value]) -> Vec<Value> {
    let old_groups = plan
        .get("groups")
        .and_then(Value::as_list)
        .unwrap_or_default();
    old_groups
        .iter()
        .filter(|old| {
            new_groups
                .iter()
                .all(|new| new.get("name") != old.get("name"))
        })
        .cloned()
        .collect()
}

/// Gives the indentation of the first list item after `groups:`, for new groups to follow.
fn indent_of_groups(text: &str) -> &str {
    for line in text.lines().skip_while(|line| !line.starts_with("groups:")) {
        let content = line.trim_start();
        if content.starts_with("- ") {
            return &line[..line.len() - content.len()];
        }
    }
    DEFAULT_INDENT
}

/// Appends `lines` to `text`, with the kind of line break that `text` has.
fn with_lines(text: &str, lines: &str) -> String {
    let missing_break = if text.ends_with('\n') { "" } else { "\n" };
    let mut added = format!("{missing_break}{lines}");
    if text.contains("\r\n") {
        added = added.replace('\n', "\r\n");
    }
    format!("{text}{added}")
}

pub(in crate::authoring) fn yaml_groups(groups: &[Value], indent: &str) -> String {
    let mut text = String::new();
    for group in groups {
        let settings = written_settings(group, Format::Yaml).join(&format!("\n{indent}  "));
        text += &format!("{indent}- {settings}\n{indent}  cases:\n");
        for case in group.get("cases").into_iter().flat_map(Value::children) {
            let case = yaml_case(case).replace('\n', &format!("\n{indent}      "));
            text += &format!("{indent}    - {case}\n");
        }
    }
    text
}

fn yaml_case(case: &Value) -> String {
    let steps = case
        .get("steps")
        .and_then(Value::as_list)
        .unwrap_or_default();
    if !steps.iter().any(|step| step.get("request").is_some()) {
        return flow::value(case, Format::Yaml);
    }
    let others = fields_except(case, "steps");
    let mut lines: Vec<_> = others
        .map(|(key, it)| flow::entry(Some(key), it, Format::Yaml))
        .collect();
    lines.push("steps:".to_owned());
    for step in steps {
        let fields = step.as_object().unwrap_or_default().iter();
        let fields: Vec<_> = fields
            .map(|(key, it)| flow::entry(Some(key), it, Format::Yaml))
            .collect();
        lines.push(format!("  - {}", fields.join("\n    ")));
    }
    lines.join("\n")
}

fn json_group(group: &Value) -> String {
    format!(
        "    {{\n      {},\n      \"cases\": [\n        {}\n      ]\n    }}",
        written_settings(group, Format::Json).join(",\n      "),
        written_cases(group, Format::Json).join(",\n        ")
    )
}

/// Writes each field of a group other than `cases`.
fn written_settings(group: &Value, format: Format) -> Vec<String> {
    fields_except(group, "cases")
        .map(|(key, item)| flow::entry(Some(key), item, format))
        .collect()
}

fn written_cases(group: &Value, format: Format) -> Vec<String> {
    let Some(cases) = group.get("cases") else {
        return Vec::new();
    };
    cases
        .children()
        .map(|case| flow::value(case, format))
        .collect()
}

fn fields_except<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a (Text, Value)> {
    let fields = object.as_object().unwrap_or_default();
    fields
        .iter()
        .filter(move |(name, _)| name.as_bytes() != key.as_bytes())
}
