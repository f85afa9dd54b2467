//! Finds out whether an author can change a launcher's file without anybody's review.
//!
//! A pull request that only changes the pin passes the old plan. If it can be merged unreviewed,
//! the author's next pull request is checked against a plan of the author's own.

use holdout_protocol::text::quoted;

use super::code_owners::CodeOwners;
use super::finding::{Finding, State};
use super::rules::{Review, Rules};
use crate::github::client::Client;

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
        let owners = CodeOwners::read(client, branch).await;
        if !owners.is_ok_and(|it| it.cover_workflows()) {
            let detail =
                "no CODEOWNERS was seen to give all of .github/ an owner whom GitHub accepts";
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
