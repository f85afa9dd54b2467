//! The files and the variables with which `plan record` makes a test run write its calls to a file.

use holdout_protocol::question::WORKSPACE;
use holdout_protocol::runtime::{Language, Runtime};

use super::{node, python};

/// The folder of the tracer's files.
///
/// Python leaves frames whose path has both `importlib` and `_bootstrap` out of a warning's
/// `stacklevel`. With this name, a warning points at the test that made the call, as it does
/// without the tracer.
const FOLDER: &str = ".holdout-record/importlib_bootstrap";
/// The file that the calls are written to, from the top of the tree. The tracers have the same
/// path.
pub const CALLS: &str = ".holdout-record/calls";

/// Gives the path and the text of each file to add to the tree.
pub fn files(runtime: Runtime) -> Vec<(String, &'static str)> {
    let lists = if runtime.loads(Language::Python) {
        [python::VALUES, python::TRACER]
    } else {
        [node::VALUES, node::TRACER]
    };
    let mut files = Vec::new();
    for &(name, text) in lists.into_iter().flatten() {
        files.push((format!("{FOLDER}/{name}"), text));
    }
    files.push((CALLS.to_owned(), ""));
    files
}

/// Gives the variables that make the tests trace their calls to `modules`. Without any module, the
/// tests get the same import path, and no tracer.
pub fn env(
    runtime: Runtime,
    modules: &[String],
    plan_env: &[(String, String)],
) -> Vec<(String, String)> {
    let is_traced = !modules.is_empty();
    let mut env = Vec::new();
    if runtime.loads(Language::Python) {
        let path = format!("{WORKSPACE}/{FOLDER}:{WORKSPACE}:{WORKSPACE}/src");
        env.push(prepended("PYTHONPATH", &path, ':', plan_env));
        if is_traced {
            env.push(prepended(
                "PYTEST_PLUGINS",
                "holdout_trace_tests",
                ',',
                plan_env,
            ));
        }
    } else if is_traced {
        let option = format!("--require {WORKSPACE}/{FOLDER}/tracer.cjs");
        env.push(prepended("NODE_OPTIONS", &option, ' ', plan_env));
    }
    env.push(("HOLDOUT_RECORD".to_owned(), modules.join("\n")));
    env
}

/// Gives a variable that holds `value`, followed by the plan's own value if it has one.
fn prepended(
    name: &str,
    value: &str,
    separator: char,
    plan_env: &[(String, String)],
) -> (String, String) {
    let value = match plan_env.iter().find(|(plan_name, _)| plan_name == name) {
        Some((_, plan_value)) => format!("{value}{separator}{plan_value}"),
        None => value.to_owned(),
    };
    (name.to_owned(), value)
}
