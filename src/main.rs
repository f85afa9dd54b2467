//! The `holdout` command.

use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

static STDOUT_IS_CLOSED: AtomicBool = AtomicBool::new(false);

// Before `main`, Rust opens /dev/null in place of a closed stream, and a lost report would go unnoticed.
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn note_closed_stdout() {
        STDOUT_IS_CLOSED.store(rustix::io::fcntl_getfd(rustix::stdio::stdout()).is_err(), Ordering::Relaxed);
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
