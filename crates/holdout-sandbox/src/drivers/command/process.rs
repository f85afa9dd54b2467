//! Has the engine run one process in the pod's container, and collects its output and its exit
//! code.

use std::time::Duration;

use holdout_protocol::answer::{Malformed, NoAnswer};
use holdout_protocol::digest::nonce;
use holdout_protocol::question::VALUE_BYTES;
use holdout_protocol::text::ForeignText;
use tokio::time::timeout;

use crate::channel::{Channel, MarkedStream};
use crate::drivers::driver::AskResult;
use crate::engine::Chunk;
use crate::workspace::{KILLED, Workspace};

/// A shell script that runs a command, and then writes the mark in `$0` to both streams.
///
/// The engine marks no end of its own, so a stream that was cut would otherwise pass for a shorter
/// output. The shell's own messages, such as "Killed", are kept out.
pub(super) const WRAPPER: &str = r#"trap : HUP INT TERM; unset PWD; exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-); code=$?; printf %s "$0"; printf %s "$0" >&3; exit $code"#;

/// The variables that a shell sets by itself.
const SHELL_VARIABLES: [&str; 15] = [
    "_",
    "IFS",
    "LINENO",
    "OLDPWD",
    "OPTARG",
    "OPTIND",
    "PPID",
    "PS1",
    "PS2",
    "PS4",
    "PWD",
    "RANDOM",
    "SECONDS",
    "SHELLOPTS",
    "SHLVL",
];

/// A process to run.
pub(super) struct Process<'a> {
    pub(super) command: Vec<String>,
    /// The variables to add to the container's, each as `NAME=VALUE`.
    pub(super) env: Vec<String>,
    pub(super) folder: &'a str,
    pub(super) stdin: &'a [u8],
    pub(super) wants_stdout: bool,
    pub(super) wants_stderr: bool,
    pub(super) timeout: Duration,
}

/// What the engine saw of a process. A stream that was not wanted is empty.
pub(super) struct Finished {
    pub(super) exit: i64,
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
}

impl Process<'_> {
    /// Runs the process to its end. All that it prints, wanted or not, is also appended to
    /// `output`.
    pub(super) async fn run(
        self,
        channel: &mut Channel,
        output: &mut ForeignText,
    ) -> AskResult<Finished> {
        let mut mark = None;
        if can_be_wrapped(&self.env, &channel.workspace) {
            mark = Some(nonce()?);
        }
        let command = match &mark {
            Some(mark) => wrapped(self.command, mark),
            None => self.command,
        };
        let container = &channel.pod.main.container;
        let (exec_id, mut streams) = container.exec(command, self.env, self.folder).await?;

        let mut stdout = Capture::new(mark.clone(), self.wants_stdout);
        let mut stderr = Capture::new(mark, self.wants_stderr);
        let collect = |chunk| match chunk {
            Chunk::Stdout(bytes) => stdout.take(&bytes, output).err(),
            Chunk::Stderr(bytes) => stderr.take(&bytes, output).err(),
        };
        let until_exit = async {
            match streams.exchange(self.stdin, true, collect).await? {
                Some(too_large) => Ok(Err(too_large)),
                None => container.exec_exit(&exec_id).await.map(Ok),
            }
        };
        let exit = match timeout(self.timeout, until_exit).await {
            Ok(exit) => exit?,
            Err(_) => Err(NoAnswer::TimedOut),
        };
        output.push(stdout.stream.held());
        output.push(stderr.stream.held());

        let is_whole = stdout.stream.has_ended() && stderr.stream.has_ended();
        Ok(match exit {
            Err(no_answer) => Err(no_answer),
            // A wrapper that was killed writes no marks. That exit code is for the caller to
            // explain.
            Ok(exit) if exit != KILLED && !is_whole => Err(NoAnswer::Crashed),
            Ok(exit) => Ok(Finished {
                exit,
                stdout: stdout.kept,
                stderr: stderr.kept,
            }),
        })
    }
}

/// One output stream of a process.
struct Capture {
    stream: MarkedStream,
    is_wanted: bool,
    /// The stream's content, if it is wanted.
    kept: Vec<u8>,
}

impl Capture {
    fn new(mark: Option<String>, is_wanted: bool) -> Self {
        Self {
            stream: MarkedStream::new(mark),
            is_wanted,
            kept: Vec::new(),
        }
    }

    /// Takes the next bytes of the stream. Fails once a wanted stream is too large to be an answer.
    fn take(&mut self, bytes: &[u8], output: &mut ForeignText) -> Result<(), NoAnswer> {
        let bytes = self.stream.pass(bytes);
        output.push(&bytes);
        if self.is_wanted {
            self.kept.extend_from_slice(&bytes);
        }
        if self.kept.len() > VALUE_BYTES {
            return Err(NoAnswer::Invalid(Malformed::TooLarge));
        }
        Ok(())
    }
}

fn wrapped(command: Vec<String>, mark: &str) -> Vec<String> {
    let mut words = Vec::from(["sh", "-c", WRAPPER, mark].map(str::to_owned));
    words.extend(command);
    words
}

/// Whether the process can run under [`WRAPPER`], and still get every variable as it was given.
fn can_be_wrapped(own_env: &[String], workspace: &Workspace) -> bool {
    // A PATH of the case's own may have no shell.
    if own_env.iter().any(|variable| variable.starts_with("PATH=")) {
        return false;
    }
    let own_and_image_names = own_env
        .iter()
        .chain(&workspace.image.env)
        .filter_map(|variable| variable.split('=').next());
    let plan_names = workspace.setting.env.iter().map(|(name, _)| name.as_str());
    own_and_image_names.chain(plan_names).all(survives_a_shell)
}

/// Whether a shell passes this variable on unchanged. It drops one whose name it could not use, and
/// sets some itself.
fn survives_a_shell(name: &str) -> bool {
    let starts_with_digit = name.starts_with(|first: char| first.is_ascii_digit());
    let is_one_word = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_one_word && !starts_with_digit && !SHELL_VARIABLES.contains(&name)
}
