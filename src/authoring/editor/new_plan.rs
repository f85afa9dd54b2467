//! Writes a new plan, and adds groups to one that exists, with a line for each case.

use holdout_core::plan::PlanText;
use holdout_core::plan::syntax::Document;
use holdout_protocol::error::RunError;
use holdout_protocol::value::Value;

use super::flow::{entry, value};
use super::{Editor, Step};

/// A value on one line of YAML.
pub(crate) fn flow(item: &Value) -> String {
    value(item, true)
}

/// `settings` is an object with all but the groups.
pub(crate) fn plan_text(settings: &Value, groups: &[Value], is_yaml: bool) -> String {
    let settings = settings
        .as_object()
        .unwrap_or_default()
        .iter()
        .map(|(key, item)| entry(Some(key), item, is_yaml));
    let settings: Vec<_> = settings.collect();
    if is_yaml {
        return format!(
            "{}\ngroups:\n{}",
            settings.join("\n"),
            yaml_groups(groups, "  ")
        );
    }
    let groups = groups.iter().map(|group| {
        let (keys, cases) = parts(group, false);
        format!(
            "    {{\n      {},\n      \"cases\": [\n        {}\n      ]\n    }}",
            keys.join(",\n      "),
            cases.join(",\n        ")
        )
    });
    format!(
        "{{\n  {},\n  \"groups\": [\n{}\n  ]\n}}\n",
        settings.join(",\n  "),
        groups.collect::<Vec<_>>().join(",\n")
    )
}

/// The groups take the place of any that have their names, and go last. All else keeps its text.
pub(crate) fn with_groups(plan: PlanText, groups: &[Value]) -> Result<Vec<u8>, RunError> {
    let text_of = |bytes| PlanText {
        bytes,
        is_yaml: plan.is_yaml,
        keys: Vec::new(),
    };
    let mut editor = Editor::open(text_of(plan.bytes.clone()))?;
    let old = editor
        .root()
        .get("groups")
        .and_then(Value::as_list)
        .unwrap_or_default();
    let kept: Vec<_> = old
        .iter()
        .filter(|old| groups.iter().all(|new| new.get("name") != old.get("name")))
        .cloned()
        .collect();
    let others = editor
        .root()
        .as_object()
        .unwrap_or_default()
        .iter()
        .filter(|(key, _)| key.as_bytes() != b"groups");
    let wanted: Value = kept.iter().chain(groups).cloned().collect();
    let whole = Value::Object(others.cloned().chain([("groups".into(), wanted)]).collect());
    match editor.root().get("groups") {
        Some(_) if kept.is_empty() => editor.remove_field(&[], "groups")?,
        Some(_) => editor.set(&[Step::Key("groups")], kept.iter().cloned().collect())?,
        None => {}
    }
    let cleared = editor.finish()?;
    let appended = std::str::from_utf8(&cleared)
        .ok()
        .filter(|_| plan.is_yaml)
        .map(|text| appended(text, kept.is_empty(), groups));
    // Lines can be added only where the groups come last, and in block style.
    match appended.filter(|bytes| {
        Document::parse(&text_of(bytes.clone())).is_ok_and(|document| document.root == whole)
    }) {
        Some(bytes) => Ok(bytes),
        None => {
            let mut editor = Editor::open(text_of(cleared))?;
            match whole.get("groups").filter(|_| !kept.is_empty()) {
                Some(all) => editor.set(&[Step::Key("groups")], all.clone())?,
                None => editor.set(&[], whole)?,
            }
            editor.finish()
        }
    }
}

fn appended(text: &str, needs_key: bool, groups: &[Value]) -> Vec<u8> {
    let mut later = text.lines().skip_while(|line| !line.starts_with("groups:"));
    let indent = later.find_map(|line| {
        line.trim_start()
            .starts_with("- ")
            .then(|| &line[..line.len() - line.trim_start().len()])
    });
    let start = if text.ends_with('\n') { "" } else { "\n" };
    let new = format!(
        "{start}{}{}",
        if needs_key { "groups:\n" } else { "" },
        yaml_groups(groups, indent.unwrap_or("  "))
    );
    (text.to_owned()
        + &if text.contains("\r\n") {
            new.replace('\n', "\r\n")
        } else {
            new
        })
        .into_bytes()
}

fn yaml_groups(groups: &[Value], indent: &str) -> String {
    let group = |group| {
        let (keys, cases) = parts(group, true);
        let cases: String = cases
            .iter()
            .map(|case| format!("{indent}    - {case}\n"))
            .collect();
        format!(
            "{indent}- {}\n{indent}  cases:\n{cases}",
            keys.join(&format!("\n{indent}  "))
        )
    };
    groups.iter().map(group).collect()
}

/// A group's other fields, and its cases.
fn parts(group: &Value, is_yaml: bool) -> (Vec<String>, Vec<String>) {
    let fields = group
        .as_object()
        .unwrap_or_default()
        .iter()
        .filter(|(key, _)| key.as_bytes() != b"cases");
    let cases = group.get("cases").into_iter().flat_map(Value::children);
    (
        fields
            .map(|(key, item)| entry(Some(key), item, is_yaml))
            .collect(),
        cases.map(|case| value(case, is_yaml)).collect(),
    )
}
