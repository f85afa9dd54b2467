//! Finds the files of the tree that a command names, and checks that its program can start.

use holdout_protocol::error::RunError;
use holdout_protocol::question::{CommandInput, WORKSPACE};
use holdout_protocol::text::{ForeignText, shell_word};

use super::shell;
use crate::channel::Channel;
use crate::line_ends;
use crate::workspace::Workspace;

/// Checks that the first word of a command is a program that can start. If not, says why in `log`.
pub(super) async fn can_start(
    channel: &mut Channel,
    first_word: &str,
    log: &mut ForeignText,
) -> Result<bool, RunError> {
    if channel.workspace.setting.is_writable {
        shell::restore_workspace(channel, log).await?;
    }
    let program = resolve(&channel.workspace, first_word, None);
    if line_ends::cannot_start(&channel.pod.main.container, &program).await {
        log.push(format!("{first_word} {}.", line_ends::HAS_CRLF).as_bytes());
        return Ok(false);
    }

    let word = shell_word(&program);
    let test = if program.contains('/') {
        format!("test -f {word} && test -x {word}")
    } else {
        format!("command -v {word}")
    };
    let exists = shell::run(channel, &test, log).await?;
    if !exists {
        let message = format!(
            "{program} is not an executable file in the tree, or a program on the image's PATH."
        );
        log.push(message.as_bytes());
    }
    Ok(exists)
}

/// Makes a word that names a file of the tree absolute, because the command runs in the case's own
/// folder. A word that also names one of the case's files means that file, and stays as it is.
pub(super) fn resolve(workspace: &Workspace, word: &str, input: Option<&CommandInput>) -> String {
    let path = word.trim_start_matches("./");
    if workspace.command_files.contains(word)
        && !input.is_some_and(|input| is_file_of_case(input, path))
    {
        format!("{WORKSPACE}/{path}")
    } else {
        word.to_owned()
    }
}

fn is_file_of_case(input: &CommandInput, path: &str) -> bool {
    input.files.iter().any(|(name, _)| name == path)
        || input.wanted_files.iter().any(|name| name == path)
}
