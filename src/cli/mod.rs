//! The `holdout` command: it reads flags, calls the rest of the package, prints, and chooses the
//! exit code.
//!
//! This folder owns the process's streams and signals. It decides no verdict. It shows hidden cases
//! only after `owner::confirm`, which refuses inside GitHub Actions. The doc comments on clap's
//! fields and variants are the text of `--help`.
//!
//! | file | its job |
//! |---|---|
//! | `entry` | holds `main`, which turns every ending into an exit code |
//! | `commands` | lists the subcommands, and starts the chosen one |
//! | `usage` | gives a verdict command its report even if its command line cannot be parsed |
//! | `report` | prints a verdict's report, and writes its JUnit file |
//! | `console`, `progress`, `verbose` | write to the streams: lines, the progress bar, the log |
//! | `signals`, `exit_code` | cancel a command on a signal, and name the failing exit code |
//! | `flags`, `judge` | hold the flags that several commands share |
//! | `owner`, `writing` | hold the steps that the `plan` commands share |
//!
//! Every other file is named for the command that it runs:
//!
//! - at the top level: `init`, `check` (with `check_base`), `setup`, `oracle`, `verify`, `shard`,
//!   `explain`, `attest`, `doctor`, `action`, `image`, `plan` and `protect`;
//! - under `holdout plan`: `record`, `import`, `plan_check` (with `pin`), `update`, `seal`, `approve`,
//!   `calibrate` and `sample`.

mod action;
mod approve;
mod attest;
mod calibrate;
mod check;
mod check_base;
mod commands;
mod console;
mod doctor;
mod entry;
mod exit_code;
mod explain;
mod flags;
mod image;
mod import;
mod import_requests;
mod init;
mod judge;
mod oracle;
mod owner;
mod plan;
mod plan_check;
mod progress;
mod protect;
mod record;
mod report;
mod sample;
mod seal;
mod setup;
mod shard;
mod signals;
mod update;
mod usage;
mod verbose;
mod verify;
mod writing;

pub use self::entry::main;
