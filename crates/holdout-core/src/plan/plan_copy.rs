//! Recognises another copy or version of a plan, however it was saved.

use holdout_protocol::question::{Target, Visibility};
use holdout_protocol::value::Value;

use super::model::Plan;
use super::paths::normalized_module;
use super::protocol::Protocol;
use super::syntax::Document;
use super::text::PlanText;

impl Plan {
    /// Tells whether a file is a plan with hidden cases for code that this plan has hidden cases
    /// for.
    ///
    /// It compares targets, which are public, and never the cases. Otherwise an author could commit
    /// guesses, and learn from the refusal whether one is right.
    pub fn has_copy_in(&self, name: &str, bytes: Vec<u8>) -> bool {
        let text = PlanText::new(name, bytes);
        if !text.mentions(Protocol::JsonRpc) && !text.mentions(Protocol::HoldoutV1) {
            return false;
        }
        let Ok(Document { root, .. }) = Document::parse(&text) else {
            return false;
        };
        if root.get("protocol").is_none() {
            return false;
        }

        let ours = self.targets_of_hidden_cases();
        let names_ours = |holder: &Value| ours.iter().any(|target| names_target(holder, target));
        // Cases at the top level are those of a `node-json-rpc-v1` plan, and are all hidden.
        if list(&root, "cases").iter().any(names_ours) {
            return true;
        }
        let has_our_service = root.get("service").is_some_and(names_ours);
        list(&root, "groups")
            .iter()
            .any(|group| (has_our_service || names_ours(group)) && has_hidden_case(group))
    }

    fn targets_of_hidden_cases(&self) -> Vec<&Target> {
        let mut targets: Vec<&Target> = self
            .cases()
            .filter(|case| case.question.visibility == Visibility::Hidden)
            .map(|case| &*case.question.target)
            .collect();
        targets.dedup();
        targets
    }
}

/// Tells whether a written group or case names the target's module or command.
fn names_target(holder: &Value, target: &Target) -> bool {
    match target {
        Target::Export { module, .. } => holder
            .get("module")
            .and_then(Value::as_str)
            .is_some_and(|theirs| normalized_module(theirs) == module),
        Target::Command(words) => {
            let theirs = list(holder, "command").iter().map(Value::as_str);
            let ours = words.iter().map(|word| Some(word.as_str()));
            theirs.eq(ours)
        }
    }
}

fn has_hidden_case(group: &Value) -> bool {
    list(group, "cases").iter().any(|case| {
        let public = case.get("public").or(group.get("public"));
        public != Some(&Value::Bool(true))
    })
}

/// Gives the list under `key`, or an empty one where there is none.
fn list<'a>(holder: &'a Value, key: &str) -> &'a [Value] {
    holder.get(key).and_then(Value::as_list).unwrap_or_default()
}
