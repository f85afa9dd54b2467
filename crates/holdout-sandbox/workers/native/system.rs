//! The few calls to Linux that the standard library lacks.

#![allow(unsafe_code, reason = "a program without crates has to call C itself")]

use std::ffi::{c_int, c_long, c_ulong};
use std::io;
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::process::{Command, ExitStatus};

pub(crate) const READABLE: i16 = 1;
pub(crate) const WRITABLE: i16 = 4;

const SIGKILL: c_int = 9;
const WAIT_NO_HANG: c_int = 1;
const WAIT_FOR_THREADS_TOO: c_int = 0x4000_0000;

const PTRACE_TRACEME: c_int = 0;
const PTRACE_CONT: c_int = 7;
const PTRACE_SYSCALL: c_int = 24;
const PTRACE_SETOPTIONS: c_int = 0x4200;
const PTRACE_GET_SYSCALL_INFO: c_int = 0x420e;
/// Marks the stops at system calls, follows every fork, clone and exec, and ends the tracees with
/// the tracer.
const TRACE_OPTIONS: usize = 0x10_001f;

/// C's `struct pollfd`.
#[repr(C)]
pub(crate) struct Poll {
    pub(crate) descriptor: c_int,
    pub(crate) wanted: i16,
    pub(crate) found: i16,
}

/// Where a traced thread is in a system call.
pub(crate) enum CallStop {
    Entry { number: u64, arguments: [u64; 6] },
    Exit { result: i64 },
}

unsafe extern "C" {
    safe fn kill(process: c_int, signal: c_int) -> c_int;
    safe fn waitpid(process: c_int, status: &mut c_int, options: c_int) -> c_int;
    fn poll(list: *mut Poll, count: c_ulong, milliseconds: c_int) -> c_int;
    fn ptrace(request: c_int, ...) -> c_long;
}

/// Waits until a descriptor is ready, or the time is up.
pub(crate) fn wait_for(list: &mut [Poll], milliseconds: c_int) {
    // SAFETY: the pointer and the count are those of one slice.
    unsafe { poll(list.as_mut_ptr(), list.len() as c_ulong, milliseconds) };
}

/// Kills and reaps every other process of the container. Only its first process may call this.
pub(crate) fn kill_all_others() {
    // Anywhere else, the signal would reach all of a user's processes.
    if std::process::id() != 1 {
        return;
    }
    loop {
        kill(-1, SIGKILL);
        if wait(0).is_none() {
            return;
        }
    }
}

/// Gives a child that has ended, without waiting for one.
pub(crate) fn reap() -> Option<(u32, ExitStatus)> {
    wait(WAIT_NO_HANG)
}

/// Waits until a traced thread stops or ends.
pub(crate) fn wait_for_tracee() -> Option<(u32, ExitStatus)> {
    wait(WAIT_FOR_THREADS_TOO)
}

/// Gives an exit code as a shell does, with 128 added to the number of a signal.
pub(crate) fn exit_code(status: ExitStatus) -> i32 {
    let of_signal = 128 + status.signal().unwrap_or(0);
    status.code().unwrap_or(of_signal)
}

/// Makes a command stop before its first instruction, with this process as its tracer.
pub(crate) fn trace_when_started(command: &mut Command) {
    let ask_to_be_traced = || match request(PTRACE_TRACEME, 0, 0) {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    };
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(ask_to_be_traced) };
}

pub(crate) fn follow_descendants(thread: u32) {
    request(PTRACE_SETOPTIONS, thread, TRACE_OPTIONS);
}

/// Lets a stopped thread go on, and delivers `signal` unless that is 0.
pub(crate) fn resume(thread: u32, stops_at_calls: bool, signal: c_int) {
    let how = if stops_at_calls {
        PTRACE_SYSCALL
    } else {
        PTRACE_CONT
    };
    request(how, thread, signal as usize);
}

pub(crate) fn call_stop(thread: u32) -> Option<CallStop> {
    // These are the words of C's `struct ptrace_syscall_info`.
    let mut info = [0_u64; 11];
    let size = size_of_val(&info);
    // SAFETY: the kernel writes at most `size` bytes.
    unsafe { ptrace(PTRACE_GET_SYSCALL_INFO, thread, size, info.as_mut_ptr()) };
    match info[0] & 0xff {
        1 => Some(CallStop::Entry {
            number: info[3],
            arguments: std::array::from_fn(|index| info[4 + index]),
        }),
        2 => Some(CallStop::Exit {
            result: info[3] as i64,
        }),
        _ => None,
    }
}

fn wait(options: c_int) -> Option<(u32, ExitStatus)> {
    let mut status = 0;
    let process = waitpid(-1, &mut status, options);
    (process > 0).then(|| (process as u32, ExitStatus::from_raw(status)))
}

fn request(kind: c_int, thread: u32, number: usize) -> c_long {
    // SAFETY: none of the requests that are made through here takes an address.
    unsafe { ptrace(kind, thread, 0_usize, number) }
}
