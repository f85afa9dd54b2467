//! The steps of one `command` case: write its files, run its command, read the files that it wants,
//! and tidy up.

use std::time::Duration;

use holdout_protocol::answer::{Answer, CommandResult, NoAnswer};
use holdout_protocol::error::RunError;
use holdout_protocol::question::CommandInput;
use holdout_protocol::text::{ForeignText, shell_word};

use super::process::Process;
use super::{program, shell};
use crate::channel::Channel;
use crate::drivers::driver::AskResult;
use crate::workspace::{KILLED, Workspace};

/// The folder that holds the case's files, and in which its command runs.
const FOLDER: &str = "/tmp/case";
/// Files are written in pieces of this size, in case `printf` is not built in and its argument has
/// a limit.
const PIECE_BYTES: usize = 16 * 1024;

/// Kills every process in the container but the shell itself.
const KILL_ALL: &str = "kill -9 -1 2>/dev/null; true";
/// Kills likewise, empties the folders in memory, and succeeds only if no process is left.
const TIDY_UP: &str = "kill -9 -1 2>/dev/null; \
    rm -rf /tmp/* /tmp/.[!.]* /tmp/..?* /dev/shm/* /dev/shm/.[!.]* \
    && ! kill -0 -1 2>/dev/null";
/// Prints the file in `$0`, or exits with [`EXIT_NO_FILE`].
const PRINT_FILE: &str = "test -f \"$0\" || exit 3; exec cat \"$0\"";
const EXIT_NO_FILE: i64 = 3;

/// Runs one case of the command `words`, and appends what it prints to `output`.
pub(super) async fn run(
    channel: &mut Channel,
    words: &[String],
    input: &CommandInput,
    timeout: Duration,
    output: &mut ForeignText,
) -> AskResult {
    if !prepare(channel, input, output).await? {
        return Ok(Err(NoAnswer::Crashed));
    }
    let process = process_of_case(&channel.workspace, words, input, timeout);
    let finished = match process.run(channel, output).await? {
        Ok(finished) => finished,
        Err(no_answer) => return Ok(Err(no_answer)),
    };
    // SIGKILL is no exit code of the program's own: memory ran out, or the engine stopped the
    // container.
    if finished.exit == KILLED || channel.pod.main.container.exit().await?.is_some() {
        output.push(b"\nThe command was killed, which is what happens when memory runs out.");
        return Ok(Err(NoAnswer::Crashed));
    }

    // Reading a file shows its name in the container. Nothing that the command left running may
    // learn it, and change the file then.
    if !input.wanted_files.is_empty() {
        let are_killed = shell::run(channel, KILL_ALL, &mut ForeignText::default()).await?;
        if !are_killed {
            return Ok(Err(NoAnswer::Crashed));
        }
    }
    let mut files = Vec::new();
    for name in &input.wanted_files {
        match read_file(channel, name).await? {
            Ok(content) => files.push((name.clone(), content)),
            Err(no_answer) => return Ok(Err(no_answer)),
        }
    }
    Ok(Ok(Answer::Command(Box::new(CommandResult {
        exit: finished.exit,
        stdout: finished.stdout,
        stderr: finished.stderr,
        files,
    }))))
}

/// Removes every process and file of a case, so that the next one meets none of them. Gives whether
/// that succeeded.
pub(super) async fn tidy_up(channel: &mut Channel) -> Result<bool, RunError> {
    shell::run(channel, TIDY_UP, &mut ForeignText::default()).await
}

/// Writes the case's files, and restores a writable workspace. Gives whether that succeeded, and if
/// not, says why in `output`.
async fn prepare(
    channel: &mut Channel,
    input: &CommandInput,
    output: &mut ForeignText,
) -> Result<bool, RunError> {
    if !shell::run(channel, &commands_to_write_files(input), output).await? {
        output.push(b"The case's files do not fit in /tmp: raise limits.tmp_mib.");
        return Ok(false);
    }
    if channel.workspace.setting.is_writable && !shell::restore_workspace(channel, output).await? {
        output.push(
            b"The tree was not copied. A writable workspace needs cp in the image, and room in \
              limits.tmp_mib.",
        );
        return Ok(false);
    }
    Ok(true)
}

fn process_of_case<'a>(
    workspace: &Workspace,
    words: &[String],
    input: &'a CommandInput,
    timeout: Duration,
) -> Process<'a> {
    let command = words
        .iter()
        .map(|word| program::resolve(workspace, word, Some(input)))
        .chain(input.args.iter().cloned())
        .collect();
    let env = input
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    Process {
        command,
        env,
        folder: FOLDER,
        stdin: &input.stdin,
        wants_stdout: input.wants_stdout,
        wants_stderr: input.wants_stderr,
        timeout,
    }
}

/// Gives the content of a file in the case's folder, or `None` if the command left no such file.
async fn read_file(channel: &mut Channel, name: &str) -> AskResult<Option<Vec<u8>>> {
    let path = format!("{FOLDER}/{name}");
    let process = Process {
        command: ["sh", "-c", PRINT_FILE, &path].map(str::to_owned).into(),
        env: Vec::new(),
        folder: FOLDER,
        stdin: b"",
        wants_stdout: true,
        wants_stderr: false,
        timeout: shell::STEP_TIMEOUT,
    };
    let finished = process.run(channel, &mut ForeignText::default()).await?;
    Ok(finished.and_then(|finished| match finished.exit {
        0 => Ok(Some(finished.stdout)),
        EXIT_NO_FILE => Ok(None),
        _ => Err(NoAnswer::Crashed),
    }))
}

/// Gives the shell commands that make the case's folder, with its files.
fn commands_to_write_files(input: &CommandInput) -> String {
    let mut commands = format!("mkdir {FOLDER}");
    for (name, content) in &input.files {
        if let Some((folder, _)) = name.rsplit_once('/') {
            commands += &format!(" && mkdir -p {FOLDER}/{}", shell_word(folder));
        }
        let path = format!("{FOLDER}/{}", shell_word(name));
        commands += &format!(" && : >{path}");
        for piece in content.chunks(PIECE_BYTES) {
            commands += &format!(" && printf '{}' >>{path}", escaped_for_printf(piece));
        }
    }
    commands
}

/// Writes every byte but letters, digits and spaces in octal, so that neither the shell nor
/// `printf` gives one a meaning.
fn escaped_for_printf(bytes: &[u8]) -> String {
    let mut escaped = String::new();
    for &byte in bytes {
        if byte.is_ascii_alphanumeric() || byte == b' ' {
            escaped.push(char::from(byte));
        } else {
            escaped += &format!("\\{byte:03o}");
        }
    }
    escaped
}
