//! Whether a launcher's file can be changed by its author alone.
//!
//! A pull request that only changes the pin passes the old plan. Without a review, the next one has the check.

use holdout_protocol::text::quoted;

use super::rules::Rules;
use super::{Finding, State};
use crate::github::client::Client;

/// The patterns in CODEOWNERS that cover every workflow, and CODEOWNERS itself.
const COVERING: [&str; 5] = ["*", "**", ".github", ".github/", ".github/**"];

pub(super) async fn guards(client: &Client, branch: &str) -> Finding {
    let (rules, name) = (Rules::read(client, branch).await, quoted(branch));
    let mut findings = Vec::new();
    for review in &rules.reviews {
        if review.approvals > 0
            || (review.by_code_owners && owners_cover_workflows(client, branch).await)
        {
            findings.push(match rules.bypass(client, review.ruleset).await {
                (State::Fine, _) => {
                    State::Fine.because(format!("changing it on {name} takes a review"))
                }
                (state, detail) => state.because(format!(
                    "changing it on {name} takes a review, but {detail}"
                )),
            });
        } else if review.by_code_owners {
            findings.push(
                State::Unknown
                    .because("no .github/CODEOWNERS was seen to give all of .github/ an owner"),
            );
        }
    }
    findings.into_iter().min_by_key(|(state, _)| *state).unwrap_or_else(|| match &rules.unseen {
        Some(unseen) => State::Unknown.because(format!("no review of {name} can be seen; {unseen}")),
        None => State::Open
            .because(format!("a change to its pin can reach {name} with no review: require code owners' for .github/")),
    })
}

/// The last line that matches a file decides, and a line with no owner takes the owner away.
async fn owners_cover_workflows(client: &Client, branch: &str) -> bool {
    let text = client
        .file(".github/CODEOWNERS", Some(branch))
        .await
        .unwrap_or_default();
    String::from_utf8_lossy(&text)
        .lines()
        .fold(false, |is_covered, line| {
            match line
                .split('#')
                .next()
                .unwrap_or_default()
                .split_whitespace()
                .collect::<Vec<_>>()[..]
            {
                [] => is_covered,
                [_] => false,
                [pattern, ..] => {
                    is_covered
                        || COVERING.contains(&pattern.trim_start_matches('/')) && pattern != "/*"
                }
            }
        })
}
