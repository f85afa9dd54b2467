//! Recognises another copy or version of a plan, however it was saved.

use holdout_protocol::question::{Target, Visibility};
use holdout_protocol::value::Value;

use super::pin::PlanText;
use super::syntax::Document;
use super::{Plan, Protocol};

impl Plan {
    /// Whether a file is a plan with hidden cases for code that this plan has hidden cases for.
    ///
    /// It looks at targets, which are public, and never at the cases: otherwise an author could commit guesses and
    /// learn from the refusal whether one is right.
    pub fn has_copy_in(&self, name: &str, bytes: Vec<u8>) -> bool {
        let text = PlanText::new(name, bytes);
        if !text.mentions(Protocol::JsonRpc) && !text.mentions(Protocol::HoldoutV1) {
            return false;
        }
        let Ok(Document { root, .. }) = Document::parse(&text) else {
            return false;
        };
        let hidden = self
            .cases()
            .filter(|case| case.question.visibility == Visibility::Hidden);
        let mut ours: Vec<&Target> = hidden.map(|case| &*case.question.target).collect();
        ours.dedup();
        let is_ours = |holder: &Value| ours.iter().any(|target| names(holder, target));
        let has_hidden_case = |group: &Value| {
            list(group, "cases")
                .iter()
                .any(|case| case.get("public").or(group.get("public")) != Some(&Value::Bool(true)))
        };
        root.get("protocol").is_some()
            && (list(&root, "cases").iter().any(is_ours)
                || list(&root, "groups")
                    .iter()
                    .any(|group| is_ours(group) && has_hidden_case(group)))
    }
}

fn list<'a>(holder: &'a Value, key: &str) -> &'a [Value] {
    holder.get(key).and_then(Value::as_list).unwrap_or_default()
}

fn names(holder: &Value, target: &Target) -> bool {
    match target {
        Target::Export { module, .. } => holder
            .get("module")
            .and_then(Value::as_str)
            .is_some_and(|theirs| super::read::tidy(theirs) == module),
        Target::Command(words) => list(holder, "command")
            .iter()
            .map(Value::as_str)
            .eq(words.iter().map(|word| Some(word.as_str()))),
    }
}
