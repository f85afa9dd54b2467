//! Reads the leaves of a `holdout-v1` plan: values, bytes, names, variables and files.

use holdout_protocol::question::{TOO_LARGE, VALUE_BYTES, ValueRole, WORD_BYTES, check_value};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Text, Value, tagged};

use super::node::{Node, Read, is_plain_path};

pub(crate) fn value(node: &Node<'_>, runtime: Runtime, purpose: ValueRole) -> Read<Value> {
    check_value(node.value, runtime, purpose)
        .map(|()| node.value.clone())
        .map_err(|rule| node.problem(rule))
}

/// A string, or tagged bytes.
pub(crate) fn bytes(node: &Node<'_>) -> Read<Vec<u8>> {
    Tagged::of(node.value).map_err(|rule| node.problem(rule))?;
    let bytes = tagged::as_bytes(node.value);
    let bytes = bytes
        .ok_or_else(|| node.problem("it must be a string (quote a number) or tagged bytes"))?;
    node.ensure(bytes.len() <= VALUE_BYTES, TOO_LARGE)
        .map(|()| bytes)
}

pub(crate) fn name(node: &Node<'_>) -> Read<String> {
    let name = node.string()?;
    node.ensure(
        !node.secrets.are_in(node.value),
        "a name is shown, so it must hold no secret",
    )?;
    node.ensure(
        (1..=200).contains(&name.chars().count()),
        "a name has 1 to 200 characters",
    )
    .map(|()| name)
}

/// An argument of a command, or a variable's value.
pub(crate) fn word(node: &Node<'_>) -> Read<String> {
    node.ensure(
        node.value.as_text().is_some(),
        "it must be a string; quote a number or a boolean",
    )?;
    let word = node.string()?;
    node.ensure(
        word.len() <= WORD_BYTES,
        "it is longer than the limit of 127 KiB",
    )
    .map(|()| word)
}

pub(crate) fn command(node: &Node<'_>) -> Read<Vec<String>> {
    node.ensure(
        node.value.as_list().is_some(),
        "a command is a list of arguments, such as [sh, -c, \"make all\"]",
    )?;
    let words = node.filled_list(word)?;
    node.ensure(
        words.first().is_none_or(|word| !word.is_empty()),
        "the program's name is empty",
    )
    .map(|()| words)
}

pub(crate) fn env(node: &Node<'_>) -> Read<Vec<(String, String)>> {
    let is_name = |name: &str| !name.is_empty() && name.len() < 1024 && !name.contains('=');
    named(
        node,
        is_name,
        "a variable's name must not be empty or hold =",
        word,
    )
}

pub(crate) fn files<T>(
    node: &Node<'_>,
    content: impl Fn(&Node<'_>) -> Read<T>,
) -> Read<Vec<(String, T)>> {
    let is_name = |name: &str| {
        is_plain_path(name) && name.len() < 1024 && name.split('/').all(|part| part.len() < 256)
    };
    let files = named(
        node,
        is_name,
        "a file's name must be a relative path with no empty, . or .. segment",
        content,
    )?;
    let is_folder = |name: &str| {
        files.iter().any(|(other, _)| {
            other
                .strip_prefix(name)
                .is_some_and(|rest| rest.starts_with('/'))
        })
    };
    node.ensure(
        !files.iter().any(|(name, _)| is_folder(name)),
        "one file's name is another's folder",
    )?;
    Ok(files)
}

fn named<T>(
    node: &Node<'_>,
    is_name: impl Fn(&str) -> bool,
    rule: &str,
    read: impl Fn(&Node<'_>) -> Read<T>,
) -> Read<Vec<(String, T)>> {
    let entry = |(name, item): (&Text, Node<'_>)| {
        let name = name
            .as_str()
            .filter(|name| !name.contains('\0') && is_name(name));
        Ok((
            name.ok_or_else(|| item.problem(rule))?.to_owned(),
            read(&item)?,
        ))
    };
    node.entries()?.map(entry).collect()
}
