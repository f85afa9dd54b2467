//! Reads a tree's locks and manifests, and remembers which were asked for.

use std::collections::BTreeSet;

use holdout_protocol::error::RunError;
use holdout_sandbox::snapshot::Tree;
use serde_json::Value;

use super::errors::unreadable;

const MAX_BYTES: u64 = 32 << 20;
const MAX_READS: usize = 2000;
const MAX_TOTAL_BYTES: usize = 128 << 20;

pub(super) struct ListFiles<'a> {
    pub(super) tree: &'a Tree,
    /// The paths on which the list depends, whether or not the tree has them.
    pub(super) paths: BTreeSet<String>,
    reads: usize,
    bytes: usize,
}

impl<'a> ListFiles<'a> {
    pub(super) fn new(tree: &'a Tree) -> Self {
        Self {
            tree,
            paths: BTreeSet::new(),
            reads: 0,
            bytes: 0,
        }
    }

    /// Gives `None` if the tree has no such file.
    pub(super) fn text(&mut self, path: &str) -> Result<Option<String>, RunError> {
        self.paths.insert(path.to_owned());
        self.reads += 1;
        if self.reads > MAX_READS || self.bytes > MAX_TOTAL_BYTES {
            return Err(unreadable(
                path,
                "the list is past the limit of 2,000 files or 128 MiB",
            ));
        }
        let is_too_large = std::cell::Cell::new(false);
        let is_wanted = |found: &[u8], size| {
            let is_it = found == path.as_bytes();
            is_too_large.set(is_too_large.get() || (is_it && size > MAX_BYTES));
            is_it && size <= MAX_BYTES
        };
        let found = self.tree.contents(is_wanted).next();
        if is_too_large.get() {
            return Err(unreadable(path, "it is past the limit of 32 MiB"));
        }
        self.bytes += found.as_ref().map_or(0, |(_, content)| content.len());
        Ok(found.map(|(_, content)| encoding_rs::UTF_8.decode(&content).0.into_owned()))
    }

    pub(super) fn toml(&mut self, path: &str) -> Result<Option<Value>, RunError> {
        let parse = |text: String| {
            toml::from_str(&text).map_err(|error: toml::de::Error| {
                // The error's own text would quote the line, which may hold a password.
                let start = error.span().map_or(0, |span| span.start);
                let line = 1 + text.bytes().take(start).filter(|&it| it == b'\n').count();
                unreadable(path, format!("{}, at line {line}", error.message()))
            })
        };
        self.text(path)?.map(parse).transpose()
    }

    pub(super) fn json(&mut self, path: &str) -> Result<Option<Value>, RunError> {
        let parse =
            |text: String| serde_json::from_str(&text).map_err(|error| unreadable(path, error));
        self.text(path)?.map(parse).transpose()
    }
}

/// Splits a path into its folder, which is empty at the top of the tree, and its name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Gives the path that `relative` leads to from `folder`, or `None` if that is outside the tree.
pub(super) fn follow(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') || relative.contains(':') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// Gives the path of a file or a folder in `folder`.
pub(super) fn inside(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

/// Gives a list's items, and nothing for any other value.
pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn strings(list: &Value) -> impl Iterator<Item = String> {
    items(list).filter_map(Value::as_str).map(str::to_owned)
}

/// Gives a table's entries, and nothing for any other value.
pub(super) fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

/// Gives a string, and an empty one for any other value.
pub(super) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
