//! The native worker: a small static program that needs nothing of the image that it runs in.
//!
//! It is no defence. It shares a container with the candidate's code, so the host treats all that
//! it says as if the candidate had said it. `build.rs` compiles it with `rustc` alone, so it can use
//! only the standard library.
//!
//! | file | its job |
//! |---|---|
//! | `frames.rs` | defines what passes between this program and the host, which has the same file |
//! | `supervisor.rs` | starts and stops a service, and relays connections to it and from it |
//! | `folders.rs` | empties and copies folders |
//! | `tracer.rs` | follows the system calls of a test suite, for `plan record` |
//! | `program_runs.rs`, `traffic.rs` | note the starts of one program, and all requests |
//! | `calls.rs` | names the system calls that those two look at |
//! | `system.rs` | calls what the standard library lacks |

mod calls;
mod folders;
#[allow(dead_code, reason = "the host uses the rest of this file")]
mod frames;
mod program_runs;
mod supervisor;
mod system;
mod tracer;
mod traffic;

use std::fs::File;
use std::io::{self, Write as _};
use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    match run(&words) {
        Ok(code) => ExitCode::from(code),
        Err(error) => {
            let _ = writeln!(io::stderr(), "holdout's worker failed: {error}");
            ExitCode::from(125)
        }
    }
}

fn run(words: &[String]) -> io::Result<u8> {
    match words {
        [mode] if mode == "supervise" => supervisor::run().map(|()| 0),
        [mode, notes, program, command @ ..] if mode == "record-program" => {
            let mut runs = program_runs::ProgramRuns::new(program, File::create(notes)?);
            tracer::trace(command, &mut runs)
        }
        [mode, command @ ..] if mode == "record-requests" => {
            let mut traffic = traffic::Traffic::default();
            let code = tracer::trace(command, &mut traffic)?;
            traffic.finish()?;
            Ok(code)
        }
        _ => Err(io::Error::other("its arguments are unknown")),
    }
}
