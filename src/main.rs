//! The `holdout` command. It refuses to start with a closed stdout, and leaves all else to the
//! library.

use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

static STDOUT_IS_CLOSED: AtomicBool = AtomicBool::new(false);

// A run whose report is lost must not exit 0, and only code that runs before `main` can see that
// stdout is closed.
//
// Before it calls `main`, the standard library reopens a closed stdout as /dev/null, with O_RDWR
// (measured on Rust 1.95). From then on, writes to stdout succeed, and it cannot be told from a
// /dev/null that the caller chose, such as Python's `subprocess.DEVNULL`. This constructor runs
// earlier still, so that `main` can fail closed.
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn note_closed_stdout() {
        let is_closed = rustix::io::fcntl_getfd(rustix::stdio::stdout()).is_err();
        STDOUT_IS_CLOSED.store(is_closed, Ordering::Relaxed);
    }
}

fn main() -> ExitCode {
    if STDOUT_IS_CLOSED.load(Ordering::Relaxed) {
        let _ = writeln!(
            std::io::stderr(),
            "error: stdout is closed, so the result would be lost"
        );
        return ExitCode::from(2);
    }
    holdout::main()
}
