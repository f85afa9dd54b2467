//! The exit code that all commands share. Each command says in its `--help` what 0 and 1 mean.

/// The exit code of everything that is neither a pass nor a wrong answer.
pub(super) const FAILURE: u8 = 2;
