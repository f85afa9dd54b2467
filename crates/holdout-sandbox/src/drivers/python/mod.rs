//! The driver for `runtime: python`. Its programs are in `workers/python`.

use super::functions::FunctionDriver;
use super::sources::{Files, files};

pub(super) const DRIVER: FunctionDriver = FunctionDriver {
    supervisor: &[
        "python3",
        "-u",
        "-c",
        include_str!("../../../workers/python/src/supervisor.py"),
    ],
    supervisor_parts: &[],
    worker_files: &[VALUES, WORKER],
};

/// The files that write and read values. Both the worker and the tracer use them.
pub(super) const VALUES: Files = files!["python":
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

/// The files of the process that loads a module and answers its cases.
const WORKER: Files = files!["python":
    "holdout_chance.py",
    "holdout_workspace.py",
    "holdout_tools.py",
    "holdout_worker.py",
];

/// The files that record the calls of a test suite, for `plan record`.
pub(super) const TRACER: Files = files!["python":
    "holdout_trace_notes.py",
    "holdout_trace_tests.py",
    "holdout_tracer.py",
    "sitecustomize.py",
];
