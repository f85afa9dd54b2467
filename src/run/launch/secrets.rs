//! Has a plan redact the launcher's own tokens and keys. No container is given them, but a file in
//! a checkout may hold one.

use holdout_core::plan::Plan;

use crate::packages::passwords_in;

/// The environment variables that may hold a secret of the launcher's.
const VARIABLES: [&str; 14] = [
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "INPUT_TOKEN",
    "INPUT_PLAN-TOKEN",
    "INPUT_PLAN-KEY",
    "INPUT_APP-PRIVATE-KEY",
    "INPUT_REGISTRY-PASSWORD",
    "INPUT_SIGN-KEY",
    "HOLDOUT_JUDGE_KEY",
    "INPUT_JUDGE-KEY",
    "HOLDOUT_SHARD_KEY",
    "INPUT_SHARD-KEY",
];
/// These hold logins for sources of packages, of which only the passwords are secret.
const LOGIN_VARIABLES: [&str; 2] = ["HOLDOUT_PACKAGE_LOGINS", "INPUT_PACKAGE-LOGINS"];
/// A shorter line is a stand-in for a key, or the last few characters of one, and would be found in
/// innocent text.
const SHORTEST_LINE: usize = 8;
/// A local judge takes any word for its key, so a shorter one is not treated as a secret.
const SHORTEST_JUDGE_KEY: usize = 16;

/// Adds to the plan's secrets those in the environment, the plan's own keys, and `other_keys`,
/// which are the texts of key files. Each line counts alone, because keys get wrapped anew.
pub(super) fn add(plan: &mut Plan, other_keys: &[String]) {
    let mut texts: Vec<_> = VARIABLES.into_iter().filter_map(read_secret).collect();
    for logins in LOGIN_VARIABLES.into_iter().filter_map(read_secret) {
        texts.extend(passwords_in(&logins));
    }
    texts.extend_from_slice(plan.keys());
    texts.extend_from_slice(other_keys);
    let lines = texts
        .iter()
        .flat_map(|text| text.lines())
        .map(str::trim)
        .filter(|line| is_secret_line(line))
        .map(str::to_owned);
    if let Some(secrets) = plan.secrets.with(lines) {
        plan.secrets = secrets;
    }
}

fn read_secret(variable: &str) -> Option<String> {
    let value = std::env::var(variable).ok()?;
    if variable.contains("JUDGE") && value.len() < SHORTEST_JUDGE_KEY {
        return None;
    }
    Some(value)
}

/// Tells a line of a key from the armour and the comments around it.
fn is_secret_line(line: &str) -> bool {
    line.len() >= SHORTEST_LINE && !line.starts_with("-----") && !line.starts_with("# ")
}
