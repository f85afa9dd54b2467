//! The launcher's own tokens and keys. No container is given them, but a file in a checkout may hold one.

use holdout_core::plan::Plan;

const VARIABLES: &str = "GITHUB_TOKEN GH_TOKEN ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN \
    INPUT_TOKEN INPUT_PLAN-TOKEN INPUT_PLAN-KEY INPUT_APP-PRIVATE-KEY \
    INPUT_REGISTRY-PASSWORD INPUT_SIGN-KEY HOLDOUT_JUDGE_KEY INPUT_JUDGE-KEY \
    HOLDOUT_SHARD_KEY INPUT_SHARD-KEY";
/// A shorter line is a stand-in for a key, or its last few characters, and would be found in innocent text.
const SHORTEST: usize = 8;

/// `files` has the texts of keys that were named by their paths. Each line counts alone, as keys get wrapped anew.
pub(crate) fn add(plan: &mut Plan, files: &[String]) {
    // A local judge takes any word for its key.
    let read = |name: &str| {
        std::env::var(name)
            .ok()
            .filter(|value| !name.contains("JUDGE") || value.len() >= 16)
    };
    let variables = VARIABLES.split(' ').filter_map(read);
    let texts: Vec<_> = variables
        .chain(plan.keys().iter().chain(files).cloned())
        .collect();
    let lines = texts.iter().flat_map(|text| text.lines()).map(str::trim);
    let lines = lines.filter(|line| {
        line.len() >= SHORTEST && !line.starts_with("-----") && !line.starts_with("# ")
    });
    if let Some(secrets) = plan.secrets.with(lines.map(str::to_owned)) {
        plan.secrets = secrets;
    }
}
