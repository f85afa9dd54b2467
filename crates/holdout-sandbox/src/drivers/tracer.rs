//! For `plan record`: what goes into a tree and its environment, so that a test run notes its calls in a file.

use holdout_protocol::question::WORKSPACE;
use holdout_protocol::runtime::{Language, Runtime};

use super::sources;

/// Python leaves frames whose path has these two words out of a warning's `stacklevel`. A warning thus names the test
/// that made the call, as it does without the tracer.
const FOLDER: &str = ".holdout-record/importlib_bootstrap";
/// From the top of the tree. The tracers have the same path.
pub const CALLS: &str = ".holdout-record/calls";

/// Each file's path and text.
pub fn files(runtime: Runtime) -> Vec<(String, &'static str)> {
    let files = if runtime.loads(Language::Python) {
        [sources::PYTHON_VALUES, sources::PYTHON_TRACER]
    } else {
        [sources::NODE_VALUES, sources::NODE_TRACER]
    };
    let files = files
        .into_iter()
        .flatten()
        .map(|(name, text)| (format!("{FOLDER}/{name}"), *text));
    files.chain([(CALLS.to_owned(), "")]).collect()
}

/// `own` is the plan's. Without `modules`, the tests get the same import path, and no tracer.
pub fn env(
    runtime: Runtime,
    modules: &[String],
    own: &[(String, String)],
) -> Vec<(String, String)> {
    let is_traced = !modules.is_empty();
    let mut additions = Vec::new();
    if runtime.loads(Language::Python) {
        additions.push((
            "PYTHONPATH",
            format!("{WORKSPACE}/{FOLDER}:{WORKSPACE}:{WORKSPACE}/src"),
            ':',
        ));
        additions
            .extend(is_traced.then(|| ("PYTEST_PLUGINS", "holdout_trace_tests".to_owned(), ',')));
    } else if is_traced {
        additions.push((
            "NODE_OPTIONS",
            format!("--require {WORKSPACE}/{FOLDER}/tracer.cjs"),
            ' ',
        ));
    }
    let joined = additions.into_iter().map(|(name, value, separator)| {
        let more = own
            .iter()
            .find(|(given, _)| given == name)
            .map(|(_, more)| format!("{separator}{more}"));
        (name.to_owned(), value + &more.unwrap_or_default())
    });
    joined
        .chain([("HOLDOUT_RECORD".to_owned(), modules.join("\n"))])
        .collect()
}
