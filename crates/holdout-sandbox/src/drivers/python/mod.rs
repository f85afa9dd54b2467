//! The driver for `runtime: python`. Its programs are in `workers/python`.

use super::functions::FunctionDriver;
use super::sources;

pub(super) const DRIVER: FunctionDriver = FunctionDriver {
    supervisor: &[
        "python3",
        "-u",
        "-c",
        include_str!("../../../workers/python/src/supervisor.py"),
    ],
    supervisor_parts: &[],
    worker_files: &[sources::PYTHON_VALUES, sources::PYTHON_WORKER],
};
