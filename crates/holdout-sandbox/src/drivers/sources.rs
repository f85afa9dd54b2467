//! Embeds the files of `workers/` in the program. The order of each list matters: a file needs only
//! those before it.

/// The name and the source of each file.
pub(super) type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../workers/", $folder, "/src/", $name)))),*]
    };
}

// The files that write and read values. Both the workers and the tracers use them.

pub(super) const PYTHON_VALUES: Files = files!["python":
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

pub(super) const NODE_VALUES: Files = files!["node":
    "loader.cjs",
    "forms.cjs",
    "routes.cjs",
    "parts.cjs",
    "writer.cjs",
    "values.cjs",
    "output.cjs",
];

// The files of the process that loads a module and answers its cases.

pub(super) const PYTHON_WORKER: Files = files!["python":
    "holdout_chance.py",
    "holdout_workspace.py",
    "holdout_tools.py",
    "holdout_worker.py",
];

pub(super) const NODE_WORKER: Files = files!["node":
    "tools.cjs",
    "worker.cjs",
];

// The files that record the calls of a test suite, for `plan record`.

pub(super) const PYTHON_TRACER: Files = files!["python":
    "holdout_trace_notes.py",
    "holdout_trace_tests.py",
    "holdout_tracer.py",
    "sitecustomize.py",
];

pub(super) const NODE_TRACER: Files = files!["node":
    "trace_notes.cjs",
    "trace_tests.cjs",
    "tracer.cjs",
    "tracer_hooks.cjs",
];
