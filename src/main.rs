//! The `holdout` command.

fn main() -> std::process::ExitCode {
    holdout::main()
}
