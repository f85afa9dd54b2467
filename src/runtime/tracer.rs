//! For `plan record`: what goes into a tree and its environment, so that a test run notes its calls in a file.

use crate::question::{Runtime, WORKSPACE};

const FOLDER: &str = ".holdout-record";
/// From the top of the tree. The tracers have the same path.
pub(crate) const CALLS: &str = ".holdout-record/calls";

/// Each file's path and text.
pub(crate) fn files(runtime: Runtime) -> Vec<(String, &'static str)> {
    let files: &[_] = match runtime {
        Runtime::Python => &[
            ("sitecustomize.py", include_str!("workers/holdout_tracer.py")),
            ("holdout_values.py", include_str!("workers/holdout_values.py")),
        ],
        _ => &[
            ("tracer.cjs", include_str!("workers/tracer.cjs")),
            ("tracer_hooks.cjs", include_str!("workers/tracer_hooks.cjs")),
            ("loader.cjs", include_str!("workers/loader.cjs")),
            ("values.cjs", include_str!("workers/values.cjs")),
        ],
    };
    files.iter().chain(&[("calls", "")]).map(|(name, text)| (format!("{FOLDER}/{name}"), *text)).collect()
}

/// `own` is the plan's.
pub(crate) fn env(runtime: Runtime, modules: &[String], own: &[(String, String)]) -> Vec<(String, String)> {
    let (name, value, separator) = match runtime {
        Runtime::Python => ("PYTHONPATH", format!("{WORKSPACE}/{FOLDER}:{WORKSPACE}:{WORKSPACE}/src"), ':'),
        _ => ("NODE_OPTIONS", format!("--require {WORKSPACE}/{FOLDER}/tracer.cjs"), ' '),
    };
    let more = own.iter().find(|(given, _)| given == name).map(|(_, more)| format!("{separator}{more}"));
    vec![(name.to_owned(), value + &more.unwrap_or_default()), ("HOLDOUT_RECORD".to_owned(), modules.join("\n"))]
}
