//! The driver for `runtime: node`. Its programs are in `workers/node`.

use super::functions::FunctionDriver;
use super::sources;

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
    worker_files: &[sources::NODE_VALUES, sources::NODE_WORKER],
};
