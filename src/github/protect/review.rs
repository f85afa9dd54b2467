//! Finds out whether an author can change a launcher's file without anybody's review.
//!
//! A pull request that only changes the pin passes the old plan. If it can be merged unreviewed,
//! the author's next pull request is checked against a plan of the author's own.

use holdout_protocol::text::quoted;

use super::finding::{Finding, State};
use super::rules::{Review, Rules};
use crate::github::client::Client;

/// The patterns in CODEOWNERS that cover every workflow, and CODEOWNERS itself.
const COVERING_PATTERNS: [&str; 5] = ["*", "**", ".github", ".github/", ".github/**"];

/// Finds out whether a change to the workflows on `branch` takes a review. Every rule has to be
/// satisfied, so the strongest one decides.
pub(super) async fn of_branch(client: &Client, branch: &str) -> Finding {
    let rules = Rules::read(client, branch).await;
    let mut findings = Vec::new();
    for review in &rules.reviews {
        if let Some(finding) = of_rule(client, branch, &rules, review).await {
            findings.push(finding);
        }
    }
    if let Some(strongest) = findings.into_iter().min_by_key(|finding| finding.state) {
        return strongest;
    }
    let name = quoted(branch);
    match &rules.unseen {
        Some(unseen) => {
            State::Unknown.because(format!("no review of {name} can be seen; {unseen}"))
        }
        None => State::Open.because(format!(
            "a change to its pin can reach {name} with no review: require code owners' for .github/"
        )),
    }
}

/// Judges one rule about reviews. Gives `None` if the rule asks for no review.
async fn of_rule(client: &Client, branch: &str, rules: &Rules, review: &Review) -> Option<Finding> {
    if review.approvals == 0 {
        if !review.by_code_owners {
            return None;
        }
        if !owners_cover_workflows(client, branch).await {
            let detail = "no .github/CODEOWNERS was seen to give all of .github/ an owner";
            return Some(State::Unknown.because(detail));
        }
    }
    let name = quoted(branch);
    let Finding { state, detail } = rules.bypass(client, review.origin).await;
    Some(if state == State::Fine {
        state.because(format!("changing it on {name} takes a review"))
    } else {
        state.because(format!(
            "changing it on {name} takes a review, but {detail}"
        ))
    })
}

/// Tells whether CODEOWNERS is sure to give all of `.github/` an owner.
async fn owners_cover_workflows(client: &Client, branch: &str) -> bool {
    let bytes = client
        .file(".github/CODEOWNERS", Some(branch))
        .await
        .unwrap_or_default();
    let mut is_covered = false;
    for line in String::from_utf8_lossy(&bytes).lines() {
        let without_comment = line.split('#').next().unwrap_or_default();
        let mut words = without_comment.split_whitespace();
        let Some(pattern) = words.next() else {
            continue;
        };
        let has_owner = words.next().is_some();
        if !has_owner {
            // The last line that matches a file decides, so this one may take an owner away.
            is_covered = false;
        } else if covers_workflows(pattern) {
            is_covered = true;
        }
    }
    is_covered
}

fn covers_workflows(pattern: &str) -> bool {
    // Unlike `*`, the pattern `/*` matches only the files at the top of the repository.
    pattern != "/*" && COVERING_PATTERNS.contains(&pattern.trim_start_matches('/'))
}
