//! The drivers. Each is one way of putting a question to code in a container, and has a folder of
//! its own.
//!
//! A driver may talk to its own pod, and to nothing else. The programs that it starts there are no
//! defence, because they share a container with the candidate. So the host treats all that they say
//! as if the candidate had said it.
//!
//! | folder or file | its job |
//! |---|---|
//! | `driver.rs` | the trait that every driver implements |
//! | `node/`, `python/` | call a module's exports, through what `functions/` has for both |
//! | `command/` | starts a program for each case |
//! | `http/` | sends each case's requests to a service |
//! | `json_rpc/` | asks one `node-json-rpc-v1` case in each container |
//! | `sources.rs` | embeds the files of `workers/` |
//! | `tracer.rs` | records the calls of a test suite, for `plan record` |
//!
//! `CONTRIBUTING.md` says how to add a driver.

mod command;
mod driver;
mod functions;
pub(crate) mod http;
mod json_rpc;
mod node;
mod python;
mod sources;
pub mod tracer;

use holdout_protocol::runtime::Runtime;

pub(crate) use self::driver::Driver;
pub use self::driver::Module;
pub use self::http::{Recorded, ServiceParts};

/// Gives the driver that asks the cases of a runtime.
pub(crate) fn of(runtime: Runtime) -> &'static dyn Driver {
    match runtime {
        Runtime::JsonRpc => &json_rpc::JsonRpcDriver,
        Runtime::Node => &node::DRIVER,
        Runtime::Python => &python::DRIVER,
        Runtime::Command => &command::CommandDriver,
        Runtime::Http => &http::HttpDriver,
    }
}
