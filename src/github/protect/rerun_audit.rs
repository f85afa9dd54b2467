//! Audits the workflow that starts the check again after a comment.
//!
//! It approves nothing. But without it a withdrawn approval leaves its green standing, and anybody
//! who can comment sets its token going, which may write to Actions.

use holdout_protocol::text::quoted;

use super::finding::{Finding, State};
use super::json::items;
use super::launcher::Launcher;
use super::launcher_audit::is_pinned;

/// The conditions that skip no comment which has the command, or had it.
const HARMLESS_CONDITIONS: [&str; 3] = [
    "",
    "github.event.issue.pull_request",
    "github.event.issue.pull_request && (contains(github.event.comment.body, '/holdout approve') \
     || contains(github.event.changes.body.from, '/holdout approve'))",
];

pub(super) fn finding(rerun: &Launcher) -> Finding {
    let path = quoted(&rerun.path);
    let open = |why: &str| State::Open.because(format!("{path} {why}"));
    let types = &rerun.workflow["on"]["issue_comment"]["types"];
    let hears = |kind: &str| types.is_null() || items(types).iter().any(|given| given == kind);
    if rerun.events() != ["issue_comment"] {
        return open("has to run on issue_comment, and on nothing else");
    }
    if !hears("edited") || !hears("deleted") {
        return open("misses edited or deleted comments, so a withdrawn approval stays green");
    }
    if rerun.steps().len() > 1 || !rerun.job["container"].is_null() {
        return open("runs more than holdout, with a token that may write to Actions");
    }
    if !rerun.call["uses"].as_str().is_some_and(is_pinned) {
        return open("does not pin holdout by commit");
    }
    let permissions = match &rerun.job["permissions"] {
        serde_json::Value::Null => &rerun.workflow["permissions"],
        of_job => of_job,
    };
    if permissions["actions"] != "write" && *permissions != "write-all" {
        return open("lacks actions: write, so a withdrawn approval stays green");
    }
    let is_harmless = |part: &serde_json::Value| {
        let condition = part["if"]
            .as_str()
            .unwrap_or(if part["if"].is_null() { "" } else { "?" });
        let words: Vec<_> = condition
            .trim_matches(['$', '{', '}', ' ', '\n'])
            .split_whitespace()
            .collect();
        HARMLESS_CONDITIONS.contains(&words.join(" ").as_str())
    };
    if !is_harmless(&rerun.job) || !is_harmless(&rerun.call) || !rerun.job["needs"].is_null() {
        return State::Unknown.because(format!(
            "{path} has a condition that may skip a withdrawn approval"
        ));
    }
    State::Fine.because(format!(
        "{path} starts the check again after each approval, and each withdrawal"
    ))
}
