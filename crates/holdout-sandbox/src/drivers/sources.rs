//! The workers' files, as names and sources. Each file needs only those before it.

pub(super) type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../workers/", $folder, "/src/", $name)))),*]
    };
}

/// What writes and reads values. The tracers of `plan record` use these too.
pub(crate) const PYTHON_VALUES: Files = files!["python":
    "holdout_loader.py",
    "holdout_scalars.py",
    "holdout_classes.py",
    "holdout_contents.py",
    "holdout_routes.py",
    "holdout_helpers.py",
    "holdout_parts.py",
    "holdout_writer.py",
    "holdout_fork.py",
    "holdout_values.py",
    "holdout_output.py",
];
pub(crate) const NODE_VALUES: Files = files!["node": "loader.cjs", "forms.cjs", "routes.cjs", "parts.cjs", "writer.cjs", "values.cjs", "output.cjs"];

pub(crate) const PYTHON_WORKER: Files = files!["python": "holdout_chance.py", "holdout_workspace.py", "holdout_tools.py", "holdout_worker.py"];
pub(crate) const NODE_WORKER: Files = files!["node": "tools.cjs", "worker.cjs"];

pub(crate) const PYTHON_TRACER: Files = files!["python": "holdout_trace_notes.py", "holdout_trace_tests.py", "holdout_tracer.py", "sitecustomize.py"];
pub(crate) const NODE_TRACER: Files =
    files!["node": "trace_notes.cjs", "trace_tests.cjs", "tracer.cjs", "tracer_hooks.cjs"];
