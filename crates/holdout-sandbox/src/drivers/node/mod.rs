//! The driver for `runtime: node`. Its programs are in `workers/node`.

use super::functions::FunctionDriver;
use super::sources::{Files, files};

pub(super) const DRIVER: FunctionDriver = FunctionDriver {
    supervisor: &[
        "node",
        "-e",
        include_str!("../../../workers/node/src/supervisor.cjs"),
    ],
    supervisor_parts: &[
        include_str!("../../../workers/node/src/plain_scope.cjs"),
        include_str!("../../../workers/node/src/workspace.cjs"),
    ],
    worker_files: &[VALUES, WORKER],
};

/// The files that write and read values. Both the worker and the tracer use them.
pub(super) const VALUES: Files = files!["node":
    "loader.cjs",
    "forms.cjs",
    "routes.cjs",
    "parts.cjs",
    "writer.cjs",
    "values.cjs",
    "output.cjs",
];

/// The files of the process that loads a module and answers its cases.
const WORKER: Files = files!["node":
    "tools.cjs",
    "worker.cjs",
];

/// The files that record the calls of a test suite, for `plan record`.
pub(super) const TRACER: Files = files!["node":
    "trace_notes.cjs",
    "trace_tests.cjs",
    "tracer.cjs",
    "tracer_hooks.cjs",
];
