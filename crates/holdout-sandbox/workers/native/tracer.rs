//! Runs a test command, and follows it and all its descendants as a debugger would.
//!
//! A script in the program's place would not do: `cargo test` puts the real program back, and a
//! script cannot see which files the program opens.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{Command, Stdio};

use crate::calls::Call;
use crate::system;
use crate::system::CallStop;

const SIGTRAP: i32 = 5;
const SIGSTOP: i32 = 19;
/// The signal of a stop at a system call.
const CALL_STOP: i32 = SIGTRAP | 0x80;
const EVENT_EXEC: i32 = 4;

/// What looks at the traced threads. Each method is called while its thread is stopped.
pub(crate) trait Observer {
    /// Tells whether the thread's system calls are of interest. Following them slows it down.
    fn follows(&self, thread: u32) -> bool;

    fn born(&mut self, _thread: u32) {}

    /// The thread has become another program.
    fn executed(&mut self, _thread: u32) -> io::Result<()> {
        Ok(())
    }

    fn entered(&mut self, call: &Call) -> io::Result<()>;

    /// A call has read or written `count` bytes.
    fn transferred(&mut self, call: &Call, count: usize) -> io::Result<()>;

    fn ended(&mut self, _thread: u32, _code: i32) -> io::Result<()> {
        Ok(())
    }
}

/// Runs `command` to its end, and gives its exit code. All that it prints goes to stderr.
pub(crate) fn trace(command: &[String], observer: &mut impl Observer) -> io::Result<u8> {
    let first = start(command)?;
    let mut known = HashSet::new();
    let mut calls_under_way = HashMap::new();
    while let Some((thread, status)) = system::wait_for_tracee() {
        let Some(mut signal) = status.stopped_signal() else {
            let code = system::exit_code(status);
            observer.ended(thread, code)?;
            known.remove(&thread);
            if thread == first {
                return Ok(code as u8);
            }
            continue;
        };
        let event = status.into_raw() >> 16;
        let is_new = known.insert(thread);
        if is_new {
            system::follow_descendants(thread);
            observer.born(thread);
        }
        if event == EVENT_EXEC || (is_new && thread == first) {
            observer.executed(thread)?;
        } else if signal == CALL_STOP {
            at_call(thread, &mut calls_under_way, observer)?;
        }
        let is_of_tracing = matches!(signal, SIGTRAP | CALL_STOP) || (is_new && signal == SIGSTOP);
        if is_of_tracing {
            signal = 0;
        }
        system::resume(thread, observer.follows(thread), signal);
    }
    Err(io::Error::other("the test command was lost"))
}

fn start(words: &[String]) -> io::Result<u32> {
    let [program, arguments @ ..] = words else {
        return Err(io::Error::other("there is no test command"));
    };
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(io::stderr());
    system::trace_when_started(&mut command);
    let child = command
        .spawn()
        .map_err(|error| io::Error::other(format!("{program} cannot be traced: {error}")))?;
    Ok(child.id())
}

fn at_call(
    thread: u32,
    under_way: &mut HashMap<u32, Call>,
    observer: &mut impl Observer,
) -> io::Result<()> {
    let earlier = under_way.remove(&thread);
    match (system::call_stop(thread), earlier) {
        (Some(CallStop::Entry { number, arguments }), _) => {
            if let Some(call) = Call::new(thread, number, arguments) {
                observer.entered(&call)?;
                under_way.insert(thread, call);
            }
            Ok(())
        }
        (Some(CallStop::Exit { result }), Some(call)) if result > 0 => {
            observer.transferred(&call, result as usize)
        }
        (Some(CallStop::Exit { .. }), _) => Ok(()),
        (None, _) => Err(io::Error::other("recording needs Linux 5.3 or newer")),
    }
}
