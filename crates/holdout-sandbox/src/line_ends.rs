//! Finds scripts that cannot run because they have Windows line ends. The system's own error for
//! one says only that a file is missing.

use std::io;
use std::io::{BufRead, BufReader, Read};

use holdout_protocol::question::WORKSPACE;

use crate::engine::Container;

/// The rest of a sentence that starts with the name of such a script.
pub(crate) const HAS_CRLF: &str = "is a script with CRLF line ends, which Linux cannot run; \
    convert it to LF, and keep it so with eol=lf in .gitattributes";

/// Linux reads no more than this of a `#!` line.
const LINE_BYTES: u64 = 256;
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "/bin/sh", "/bin/bash"];

/// Whether the program is a file of the tree whose `#!` line ends in a carriage return that keeps
/// it from starting.
pub(crate) async fn cannot_start(container: &Container, program: &str) -> bool {
    // A name without a slash is looked up on `PATH`, and not in the tree.
    if !program.contains('/') {
        return false;
    }
    first_line(container, program)
        .await
        .is_some_and(|line| is_broken_shebang(&line))
}

/// Gives the script in a command such as `sh build.sh`, if that script has CRLF line ends.
pub(crate) async fn given_to_shell<'a>(
    container: &Container,
    command: &'a [String],
) -> Option<&'a str> {
    let (program, arguments) = command.split_first()?;
    if !SHELLS.contains(&program.as_str()) {
        return None;
    }
    let script = arguments.iter().find(|word| !word.starts_with('-'))?;
    let line = first_line(container, script).await?;
    line.ends_with("\r\n").then_some(script)
}

/// Reads the first line of the file that a word of a command names. Gives `None` if it names no
/// file in the tree.
async fn first_line(container: &Container, word: &str) -> Option<String> {
    let relative = word.strip_prefix(&format!("{WORKSPACE}/")).unwrap_or(word);
    if relative.starts_with('/') {
        return None;
    }
    let path = format!("{WORKSPACE}/{relative}");
    container.download(&path, first_line_in_archive).await.ok()
}

fn first_line_in_archive(archive: &mut dyn Read) -> io::Result<String> {
    let mut line = Vec::new();
    if let Some(file) = tar::Archive::new(archive).entries()?.next() {
        BufReader::new(file?.take(LINE_BYTES)).read_until(b'\n', &mut line)?;
    }
    Ok(String::from_utf8_lossy(&line).into_owned())
}

fn is_broken_shebang(line: &str) -> bool {
    let Some(command) = line
        .strip_prefix("#!")
        .and_then(|line| line.strip_suffix("\r\n"))
    else {
        return false;
    };
    let (interpreter, argument) = command
        .trim_start()
        .split_once([' ', '\t'])
        .unwrap_or((command, ""));
    // Perl, Ruby and `env -S` take a carriage return after an option for white space.
    let is_lenient = interpreter.ends_with("perl")
        || interpreter.ends_with("ruby")
        || argument.starts_with("-S");
    let has_option = argument.starts_with('-');
    !(is_lenient && has_option)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_carriage_return_that_stops_a_script_counts() {
        for line in [
            "#!/bin/sh\r\n",
            "#! /bin/sh -e\r\n",
            "#!/usr/bin/env python3\r\n",
            "#!/usr/bin/perl\r\n",
        ] {
            assert!(is_broken_shebang(line), "{line}");
        }
        for line in [
            "#!/bin/sh\n",
            "echo\r\n",
            "#!/usr/bin/env -S node\r\n",
            "#!/usr/bin/perl -w\r\n",
        ] {
            assert!(!is_broken_shebang(line), "{line}");
        }
    }
}
