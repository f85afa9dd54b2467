//! Moves a program's run from the folders of its tests into the one folder of a case.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use holdout_protocol::answer::CommandResult;
use holdout_protocol::question::{CommandInput, Input, WORD_BYTES};
use holdout_sandbox::native::notes::ProgramRun;
use memchr::memmem;

use crate::host::without_parent_components;

/// The starts of the variables that shells, build tools and test runners set for themselves.
const TOOL_VARIABLES: [&str; 17] = [
    "_=",
    "CARGO",
    "GO",
    "LD_LIBRARY_PATH=",
    "MAKE",
    "MFLAGS=",
    "OLDPWD=",
    "OUT_DIR=",
    "PATH=",
    "PWD=",
    "PYTEST_",
    "RUSTUP_",
    "RUST_RECURSION_COUNT=",
    "SHLVL=",
    "SSL_CERT_",
    "BATS_",
    "npm_",
];

pub(super) struct RelocatedRun {
    pub(super) input: Input,
    /// What the tests saw, with each path as the case has it.
    pub(super) in_tests: CommandResult,
}

/// Where the run's paths are in the case's folder.
struct Places<'a> {
    run: &'a ProgramRun,
    /// The path in the case of each file or folder that an argument names.
    named: BTreeMap<PathBuf, String>,
    /// Each argument that has been rewritten, with its new text.
    rewritten: Vec<(String, String)>,
}

/// `program` is the path at which a case starts the program. The error says why the run cannot be
/// a case.
pub(super) fn relocate(run: &ProgramRun, program: &str) -> Result<RelocatedRun, &'static str> {
    if run.is_too_large || run.command.iter().any(|word| word.len() > WORD_BYTES) {
        return Err("its files and streams are larger than 1 MiB");
    }
    let Some((own_name, args)) = run.command.split_first().filter(|_| !run.has_broken_text) else {
        return Err("an argument, a variable or a path is not UTF-8");
    };
    let mut places = Places {
        run,
        named: BTreeMap::new(),
        rewritten: Vec::new(),
    };
    let mut input = CommandInput {
        args: args.iter().map(|arg| places.argument(arg)).collect(),
        stdin: run.stdin.clone(),
        wants_stdout: true,
        wants_stderr: true,
        ..CommandInput::default()
    };
    for variable in &run.variables {
        if !TOOL_VARIABLES
            .iter()
            .any(|start| variable.starts_with(start))
            && let Some((name, value)) = variable.split_once('=')
        {
            input.env.push((
                name.to_owned(),
                places.path(value).unwrap_or(value.to_owned()),
            ));
        }
    }
    for file in &run.found {
        // A file of the tree that no argument names may be the program's own code. A copy of it in
        // the case would hide a change to it.
        let name = places.named_place(&file.path);
        let name = name.or_else(|| places.in_folder(&file.path).filter(|_| !file.is_old));
        input
            .files
            .extend(name.map(|name| (name, file.content.clone())));
    }
    if own_name.contains('/') {
        places
            .rewritten
            .push((own_name.clone(), program.to_owned()));
    }
    let mut changed = Vec::new();
    for (path, content) in &run.changed {
        if let Some(name) = places.named_place(path).or_else(|| places.in_folder(path)) {
            keep_folder_of(&name, &mut input.files);
            changed.push((name, content.as_ref().map(|it| places.translated(it))));
        }
    }
    changed.sort();
    input.wanted_files = changed.iter().map(|(name, _)| name.clone()).collect();
    let in_tests = CommandResult {
        exit: run.exit,
        stdout: places.translated(&run.stdout),
        stderr: places.translated(&run.stderr),
        files: changed,
    };
    Ok(RelocatedRun {
        input: Input::Command(Box::new(input)),
        in_tests,
    })
}

impl Places<'_> {
    /// Rewrites an argument that is a path, or an option with a path, as in `--out=PATH` or `-IPATH`.
    fn argument(&mut self, arg: &str) -> String {
        if let Some((option, value)) = arg.split_once('=').filter(|_| arg.starts_with('-'))
            && let Some(path) = self.path(value)
        {
            return format!("{option}={path}");
        }
        if let Some((option, value)) = arg.split_at_checked(2).filter(|_| arg.starts_with('-'))
            && let Some(path) = self.path(value)
        {
            return format!("{option}{path}");
        }
        self.path(arg).unwrap_or_else(|| arg.to_owned())
    }

    /// Gives the text that a case has for a word, if that names a file which the run used, or a
    /// folder above one.
    fn path(&mut self, word: &str) -> Option<String> {
        let run = self.run;
        let resolved = without_parent_components(&Path::new(&run.folder).join(word));
        let found = run.found.iter().map(|file| &file.path);
        let mut used = found.chain(run.changed.iter().map(|(path, _)| path));
        // "/" and "/tmp" are above every file, and say nothing of this run.
        let is_specific = !word.is_empty() && !Path::new("/tmp").starts_with(&resolved);
        if !is_specific || !used.any(|path| Path::new(path).starts_with(&resolved)) {
            return None;
        }
        let in_folder = self.in_folder(&resolved.to_string_lossy());
        if !word.starts_with('/') && !word.contains("..") {
            self.named.insert(resolved, in_folder?);
            return Some(word.to_owned());
        }
        let name = match self.named.get(&resolved).cloned().or(in_folder) {
            Some(name) => name,
            None => self.free_name(&resolved.file_name()?.to_string_lossy()),
        };
        self.named.insert(resolved, name.clone());
        let name = if name.is_empty() {
            ".".to_owned()
        } else {
            name
        };
        self.rewritten
            .push((word.trim_end_matches('/').to_owned(), name.clone()));
        Some(name)
    }

    fn free_name(&self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.named.values().any(|taken| *taken == name) {
            name.insert(0, '_');
        }
        name
    }

    /// Gives the case's path for a file that an argument names, itself or by a folder above it.
    fn named_place(&self, path: &str) -> Option<String> {
        self.named.iter().rev().find_map(|(named, name)| {
            let below = Path::new(path).strip_prefix(named).ok()?;
            Some(
                without_parent_components(&Path::new(name).join(below))
                    .to_string_lossy()
                    .into_owned(),
            )
        })
    }

    /// Gives a path from the run's own folder, if it lies below that.
    fn in_folder(&self, path: &str) -> Option<String> {
        let below = Path::new(path).strip_prefix(&self.run.folder).ok()?;
        Some(below.to_string_lossy().into_owned())
    }

    /// Gives what the program would have printed with the rewritten arguments.
    fn translated(&self, output: &[u8]) -> Vec<u8> {
        let longest_at = |rest: &[u8]| {
            let fitting = self
                .rewritten
                .iter()
                .filter(|(old, _)| rest.starts_with(old.as_bytes()));
            fitting.max_by_key(|(old, _)| old.len())
        };
        if !self
            .rewritten
            .iter()
            .any(|(old, _)| memmem::find(output, old.as_bytes()).is_some())
        {
            return output.to_vec();
        }
        let mut translated = Vec::new();
        let mut rest = output;
        while let [byte, after @ ..] = rest {
            if let Some((old, new)) = longest_at(rest) {
                translated.extend(new.bytes());
                rest = &rest[old.len()..];
            } else {
                translated.push(*byte);
                rest = after;
            }
        }
        translated
    }
}

/// Adds an empty file beside an output, if the case would otherwise lack the folder for it.
fn keep_folder_of(output: &str, files: &mut Vec<(String, Vec<u8>)>) {
    if let Some((folder, _)) = output.rsplit_once('/')
        && !files
            .iter()
            .any(|(name, _)| Path::new(name).starts_with(folder))
    {
        files.push((format!("{folder}/.keep"), Vec::new()));
    }
}
