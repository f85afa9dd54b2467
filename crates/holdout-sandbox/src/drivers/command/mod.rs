//! `command` cases. The container's first process is a shell that prepares and tidies; the engine starts each
//! command, and reports its exit code.

use std::time::Duration;

use async_trait::async_trait;
use holdout_protocol::answer::{Answer, CommandResult, Malformed, NoAnswer};
use holdout_protocol::digest::nonce;
use holdout_protocol::error::RunError;
use holdout_protocol::question::{
    CommandInput, Input, Question, SNAPSHOT, Target, VALUE_BYTES, WORKSPACE,
};
use holdout_protocol::setting::Setting;
use holdout_protocol::text::{ForeignText, shell_word};

use super::driver::{AskResult, Driver, Module};
use crate::channel::{Channel, MarkedStream};
use crate::engine::{Chunk, PodProfile};
use crate::line_ends;
use crate::workspace::{KILLED, Workspace};

const FOLDER: &str = "/tmp/case";
const CHORE_TIMEOUT: Duration = Duration::from_secs(30);

/// Runs a command, then writes `$0` to both streams. The engine marks no end of its own, so a stream that was cut would
/// otherwise pass for a shorter output. The shell's own messages, such as "Killed", are kept out.
const WRAPPER: &str = r#"trap : HUP INT TERM; unset PWD; exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-); code=$?; printf %s "$0"; printf %s "$0" >&3; exit $code"#;

/// What the engine saw of one process.
#[derive(Default)]
struct Ran {
    exit: i64,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

pub(super) struct CommandDriver;

#[async_trait]
impl Driver for CommandDriver {
    fn pod<'a>(&self, workspace: &'a Workspace, _keeps_output: bool) -> PodProfile<'a> {
        PodProfile::of_one(workspace.profile_for_cases(vec!["sh".to_owned()]))
    }

    fn injected_code(&self, _setting: &Setting) -> Vec<String> {
        vec![WRAPPER.to_owned()]
    }

    async fn wait_until_ready(
        &self,
        channel: &mut Channel,
        _keeps_output: bool,
    ) -> Result<(), RunError> {
        channel
            .greet(|id| script(id, "command -v rm && command -v mkdir && command -v cat"))
            .await
    }

    async fn probe(
        &self,
        channel: &mut Channel,
        module: &Module,
        log: &mut ForeignText,
    ) -> Result<Vec<Target>, RunError> {
        let Some(Target::Command(words)) = module.targets.first() else {
            return Err(RunError::bug("a call was sent to a command"));
        };
        if cannot_start(channel, words, log).await? {
            return Ok(module.targets.clone());
        }
        Ok(Vec::new())
    }

    async fn ask(
        &self,
        channel: &mut Channel,
        question: &Question,
        output: &mut ForeignText,
    ) -> AskResult {
        ask_command(channel, question, output).await
    }
}

async fn ask_command(
    channel: &mut Channel,
    question: &Question,
    output: &mut ForeignText,
) -> AskResult {
    let (Target::Command(words), Input::Command(input)) = (&*question.target, &question.input)
    else {
        return Err(RunError::bug("a call was sent to a command"));
    };
    let answer = run_case(channel, words, input, question.timeout, output).await?;
    // The next case starts with no process and no file of this one's.
    let tidy = "kill -9 -1 2>/dev/null; rm -rf /tmp/* /tmp/.[!.]* /tmp/..?* /dev/shm/* /dev/shm/.[!.]* && ! kill -0 -1 2>/dev/null";
    channel.is_spent = channel.is_spent
        || answer.is_err()
        || !chore(channel, tidy, &mut ForeignText::default()).await?;
    Ok(answer)
}

/// Whether the program is missing or cannot start.
async fn cannot_start(
    channel: &mut Channel,
    words: &[String],
    text: &mut ForeignText,
) -> Result<bool, RunError> {
    if channel.workspace.setting.is_writable {
        chore(channel, &fresh_copy(), text).await?;
    }
    let program = resolve(channel, &words[0], None);
    if line_ends::cannot_start(&channel.pod.main.container, &program).await {
        text.push(format!("{} {}.", words[0], line_ends::HAS_CRLF).as_bytes());
        return Ok(true);
    }
    let word = shell_word(&program);
    let test = if program.contains('/') {
        format!("test -f {word} && test -x {word}")
    } else {
        format!("command -v {word}")
    };
    let is_missing = !chore(channel, &test, text).await?;
    if is_missing {
        text.push(
            format!(
                "{program} is not an executable file in the tree, or a program on the image's PATH."
            )
            .as_bytes(),
        );
    }
    Ok(is_missing)
}

async fn run_case(
    channel: &mut Channel,
    words: &[String],
    input: &CommandInput,
    timeout: Duration,
    output: &mut ForeignText,
) -> AskResult {
    if !chore(channel, &preparation(input), output).await? {
        output.push(b"The case's files do not fit in /tmp: raise limits.tmp_mib.");
        return Ok(Err(NoAnswer::Crashed));
    }
    if channel.workspace.setting.is_writable && !chore(channel, &fresh_copy(), output).await? {
        output
            .push(b"The tree was not copied. A writable workspace needs cp in the image, and room in limits.tmp_mib.");
        return Ok(Err(NoAnswer::Crashed));
    }
    let command = words
        .iter()
        .map(|word| resolve(channel, word, Some(input)))
        .chain(input.args.iter().cloned())
        .collect();
    let env = input
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    let wanted = [input.wants_stdout, input.wants_stderr];
    let Ran {
        exit,
        stdout,
        stderr,
    } = match run(channel, command, env, &input.stdin, wanted, timeout, output).await? {
        Ok(ran) => ran,
        Err(no_answer) => return Ok(Err(no_answer)),
    };
    // SIGKILL is no exit code of the program's own: memory ran out, or the engine stopped the container.
    if exit == KILLED || channel.pod.main.container.exit().await?.is_some() {
        output.push(b"\nThe command was killed, which is what happens when memory runs out.");
        return Ok(Err(NoAnswer::Crashed));
    }
    // Nothing that the command left running may change a file once it has learnt the name.
    if !input.wanted_files.is_empty()
        && !chore(
            channel,
            "kill -9 -1 2>/dev/null; true",
            &mut ForeignText::default(),
        )
        .await?
    {
        return Ok(Err(NoAnswer::Crashed));
    }
    let mut files = Vec::new();
    for name in &input.wanted_files {
        let read = ["sh", "-c", "test -f \"$0\" || exit 3; exec cat \"$0\""].map(str::to_owned);
        let read = read
            .into_iter()
            .chain([format!("{FOLDER}/{name}")])
            .collect();
        match run(
            channel,
            read,
            Vec::new(),
            b"",
            [true, false],
            CHORE_TIMEOUT,
            &mut ForeignText::default(),
        )
        .await?
        {
            Ok(Ran {
                exit: 0, stdout, ..
            }) => files.push((name.clone(), Some(stdout))),
            Ok(Ran { exit: 3, .. }) => files.push((name.clone(), None)),
            Ok(_) => return Ok(Err(NoAnswer::Crashed)),
            Err(no_answer) => return Ok(Err(no_answer)),
        }
    }
    Ok(Ok(Answer::Command(Box::new(CommandResult {
        exit,
        stdout,
        stderr,
        files,
    }))))
}

async fn run(
    channel: &mut Channel,
    command: Vec<String>,
    env: Vec<String>,
    stdin: &[u8],
    [wants_stdout, wants_stderr]: [bool; 2],
    timeout: Duration,
    output: &mut ForeignText,
) -> Result<Result<Ran, NoAnswer>, RunError> {
    let own = env
        .iter()
        .chain(&channel.workspace.image.env)
        .filter_map(|variable| variable.split('=').next());
    let mut names = own.chain(
        channel
            .workspace
            .setting
            .env
            .iter()
            .map(|(name, _)| name.as_str()),
    );
    // A PATH of the case's own may have no shell.
    let is_wrapped =
        names.all(passes_a_shell) && !env.iter().any(|variable| variable.starts_with("PATH="));
    let mark = is_wrapped.then(nonce).transpose()?;
    let wrapper = mark
        .iter()
        .flat_map(|mark| ["sh", "-c", WRAPPER, mark])
        .map(str::to_owned);
    let (id, mut streams) = channel
        .pod
        .main
        .container
        .exec(wrapper.chain(command).collect(), env, FOLDER)
        .await?;
    let mut ends = [MarkedStream::new(mark.clone()), MarkedStream::new(mark)];
    let mut ran = Ran::default();
    let finished = tokio::time::timeout(timeout, async {
        let take = |chunk| {
            let (bytes, whole) = match chunk {
                Chunk::Stdout(bytes) => (
                    ends[0].pass(&bytes),
                    wants_stdout.then_some(&mut ran.stdout),
                ),
                Chunk::Stderr(bytes) => (
                    ends[1].pass(&bytes),
                    wants_stderr.then_some(&mut ran.stderr),
                ),
            };
            output.push(&bytes);
            let whole = whole?;
            whole.extend_from_slice(&bytes);
            (whole.len() > VALUE_BYTES).then_some(NoAnswer::Invalid(Malformed::TooLarge))
        };
        match streams.exchange(stdin, true, take).await? {
            Some(no_answer) => Ok(Err(no_answer)),
            None => channel.pod.main.container.exec_exit(&id).await.map(Ok),
        }
    });
    let exit = finished.await.unwrap_or(Ok(Err(NoAnswer::TimedOut)))?;
    ends.iter().for_each(|end| output.push(end.held()));
    Ok(match exit {
        Ok(exit) if exit != KILLED && !ends.iter().all(MarkedStream::has_ended) => {
            Err(NoAnswer::Crashed)
        }
        exit => exit.map(|exit| Ran { exit, ..ran }),
    })
}

/// Whether the shell ran these commands with success.
async fn chore(
    channel: &mut Channel,
    commands: &str,
    output: &mut ForeignText,
) -> Result<bool, RunError> {
    Ok(channel
        .round_trip(|id| script(id, commands), CHORE_TIMEOUT, output)
        .await?
        .is_ok_and(|body| body == b"true"))
}

/// The command runs in the case's folder, so a word that names a file of the tree needs the tree's path.
fn resolve(channel: &Channel, word: &str, input: Option<&CommandInput>) -> String {
    let path = word.trim_start_matches("./");
    let mut case_files = input.into_iter().flat_map(|input| {
        input
            .files
            .iter()
            .map(|(name, _)| name)
            .chain(&input.wanted_files)
    });
    match channel.workspace.command_files.contains(word) && case_files.all(|name| name != path) {
        true => format!("{WORKSPACE}/{path}"),
        false => word.to_owned(),
    }
}

/// A shell drops a variable whose name it could not use, and sets some itself.
fn passes_a_shell(name: &str) -> bool {
    const ITS_OWN: &str =
        "_ IFS LINENO OLDPWD OPTARG OPTIND PPID PS1 PS2 PS4 PWD RANDOM SECONDS SHELLOPTS SHLVL";
    !name.starts_with(|first: char| first.is_ascii_digit())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && ITS_OWN.split(' ').all(|own| own != name)
}

/// Wraps commands so that the shell answers with a frame.
fn script(id: &str, commands: &str) -> Vec<u8> {
    format!("if {{ {commands}; }} >/dev/null </dev/null; then echo {id} more true; else echo {id} last false; fi\n")
        .into_bytes()
}

/// For a writable workspace, which each case gets as the snapshot has it.
fn fresh_copy() -> String {
    format!(
        "rm -rf {WORKSPACE}/* {WORKSPACE}/.[!.]* {WORKSPACE}/..?* && cp -RP {SNAPSHOT}/. {WORKSPACE}"
    )
}

fn preparation(input: &CommandInput) -> String {
    let mut commands = format!("mkdir {FOLDER}");
    for (name, content) in &input.files {
        if let Some((folder, _)) = name.rsplit_once('/') {
            commands += &format!(" && mkdir -p {FOLDER}/{}", shell_word(folder));
        }
        let path = format!("{FOLDER}/{}", shell_word(name));
        commands += &format!(" && : >{path}");
        // In pieces, in case printf is not built in and its argument has a limit.
        for piece in content.chunks(16 * 1024) {
            let escaped = piece.iter().map(|&byte| match byte {
                b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b' ' => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            });
            commands += &format!(" && printf '{}' >>{path}", escaped.collect::<String>());
        }
    }
    commands
}
