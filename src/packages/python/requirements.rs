//! Reads a requirements file. Its options are understood here, and none is passed on to pip.

use holdout_protocol::error::RunError;

use super::list::{Rank, name_of, requirement};
use super::read::Reader;
use crate::packages::downloads::Hash;
use crate::packages::errors::{from_address, unreadable};
use crate::packages::files::{follow, split};
use crate::packages::source::Source;

/// These say how pip is to go about its work, which holdout decides.
const IGNORED_OPTIONS: [&str; 7] = [
    "--no-binary",
    "--only-binary",
    "--pre",
    "--prefer-binary",
    "--require-hashes",
    "--trusted-host",
    "--use-feature",
];
const MAX_NESTED_FILES: usize = 100;

impl Reader<'_, '_> {
    /// Tells whether the tree has the file.
    pub(super) fn read_requirements(
        &mut self,
        path: &str,
        are_constraints: bool,
    ) -> Result<bool, RunError> {
        let key = (path.to_owned(), are_constraints);
        if self.requirements_files.contains(&key) {
            return Ok(true);
        }
        let Some(text) = self.files.text(path)? else {
            return Ok(false);
        };
        if self.requirements_files.len() > MAX_NESTED_FILES {
            return Err(unreadable(path, "more than 100 files name each other"));
        }
        self.requirements_files.insert(key);
        for line in logical_lines(&text) {
            if line.starts_with('-') {
                self.read_option(path, &line, are_constraints)?;
            } else {
                self.read_requirement(path, &line, are_constraints)?;
            }
        }
        Ok(true)
    }

    fn read_option(
        &mut self,
        path: &str,
        line: &str,
        are_constraints: bool,
    ) -> Result<(), RunError> {
        let (option, value) = if line.starts_with("--") {
            line.split_once(['=', ' ', '\t']).unwrap_or((line, ""))
        } else {
            line.split_at_checked(2).unwrap_or((line, ""))
        };
        let value = value.trim().trim_matches(['"', '\'']);
        match option {
            "-r" | "--requirement" => self.include(path, value, are_constraints),
            "-c" | "--constraint" => self.include(path, value, true),
            "-e" | "--editable" => self.read_folder(path, value),
            "-i" | "--index-url" | "--extra-index-url" => {
                self.has_main_index |= option != "--extra-index-url";
                self.list
                    .add_index(Source::named_in(path, value)?, Rank::Usual);
                Ok(())
            }
            _ if IGNORED_OPTIONS.contains(&option) => Ok(()),
            _ => Err(unreadable(
                path,
                format!("holdout does not take the option {option}"),
            )),
        }
    }

    fn include(&mut self, path: &str, other: &str, are_constraints: bool) -> Result<(), RunError> {
        match follow(split(path).0, other) {
            Some(other) if self.read_requirements(&other, are_constraints)? => Ok(()),
            Some(other) => Err(unreadable(
                path,
                format!("it names {other}, which is missing"),
            )),
            None => Err(unreadable(path, "it names a file outside the tree")),
        }
    }

    fn read_requirement(
        &mut self,
        path: &str,
        line: &str,
        is_constraint: bool,
    ) -> Result<(), RunError> {
        let mut parts = line.split(" --");
        let text = parts.next().unwrap_or_default().trim();
        let first_word = text.split([' ', '@', ';']).next().unwrap_or_default();
        if first_word.contains('/') || text.starts_with('.') {
            return self.read_folder(path, text);
        }
        for hash in parts.filter_map(|option| option.strip_prefix("hash")) {
            let name = name_of(text);
            let Some(hash) = Hash::from_hex(hash.trim_start_matches('=').trim()) else {
                return Err(unreadable(path, format!("a hash of {name} is malformed")));
            };
            self.list.hashes.entry(name).or_default().insert(hash);
        }
        let list = &mut self.list;
        let kind = if is_constraint {
            &mut list.constraints
        } else {
            &mut list.requirements
        };
        kind.insert(text.to_owned());
        Ok(())
    }

    /// Reads a line such as `-e .[test]`. pip takes its path from where it is run, which is the top.
    fn read_folder(&mut self, path: &str, text: &str) -> Result<(), RunError> {
        let (place, extras) = text.split_once('[').unwrap_or((text, ""));
        let is_archive = [".whl", ".gz", ".zip"]
            .iter()
            .any(|end| place.ends_with(end));
        let folder = follow("", place.trim_start_matches("file:")).filter(|_| !is_archive);
        let Some(folder) = folder else {
            // What comes before the last part of an address may be a login.
            return Err(from_address(
                place.rsplit(['/', '=']).next().unwrap_or(path),
            ));
        };
        if let Some(name) = self.read_project(&folder)? {
            let extras = extras.trim_end_matches(']').split(',').map(name_of);
            let extras: Vec<_> = extras.filter(|extra| !extra.is_empty()).collect();
            self.list
                .requirements
                .insert(requirement(&name, &extras, "", ""));
        }
        Ok(())
    }
}

/// Joins continued lines, and drops comments and blank lines.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut unfinished = String::new();
    for line in text.replace("\r\n", "\n").split(['\n', '\r']).chain([""]) {
        let line = format!(" {}", line.replace('\t', " "));
        let line = line.split(" #").next().unwrap_or_default().trim_end();
        unfinished += line.trim_end_matches('\\');
        if !line.ends_with('\\') {
            lines.push(unfinished.trim().to_owned());
            unfinished.clear();
        }
    }
    lines.retain(|line| !line.is_empty());
    lines
}
