//! The workers' files, as names and sources. Each file needs only those before it.

type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("workers/", $name)))),*]
    };
}

/// What writes and reads values. The tracers of `plan record` use these too.
pub(super) const PYTHON_VALUES: Files = files![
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
pub(super) const NODE_VALUES: Files =
    files!["loader.cjs", "forms.cjs", "routes.cjs", "parts.cjs", "writer.cjs", "values.cjs", "output.cjs"];

pub(super) const PYTHON_WORKER: Files =
    files!["holdout_chance.py", "holdout_workspace.py", "holdout_tools.py", "holdout_worker.py"];
pub(super) const NODE_WORKER: Files = files!["tools.cjs", "worker.cjs"];

pub(super) const PYTHON_TRACER: Files =
    files!["holdout_trace_notes.py", "holdout_trace_tests.py", "holdout_tracer.py", "sitecustomize.py"];
pub(super) const NODE_TRACER: Files = files!["trace_notes.cjs", "trace_tests.cjs", "tracer.cjs", "tracer_hooks.cjs"];
