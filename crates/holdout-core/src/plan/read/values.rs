//! Reads the leaves that several parts of a plan have: values, arguments, bytes, names, commands,
//! variables and files.

use holdout_protocol::question::{
    Arguments, TOO_LARGE, VALUE_BYTES, ValueRole, WORD_BYTES, check_value,
};
use holdout_protocol::runtime::{Interface, Language, Runtime};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Value, tagged};

use super::node::{DocNode, Read};
use crate::plan::paths::{is_plain_path, normalized_module};

/// Reads a value that the runtime can take as an argument or give as a result, as `role` says.
pub(super) fn value(node: &DocNode<'_>, runtime: Runtime, role: ValueRole) -> Read<Value> {
    check_value(node.value, runtime, role).map_err(|rule| node.problem(rule))?;
    Ok(node.value.clone())
}

/// Reads the keys `args` and `kwargs` of `holder`.
pub(super) fn arguments(
    holder: &DocNode<'_>,
    runtime: Runtime,
    role: ValueRole,
) -> Read<Arguments> {
    let args = holder.optional("args", |list| list.list(|item| value(item, runtime, role)))?;
    let kwargs = holder.optional("kwargs", |object| kwargs(object, runtime, role))?;
    Ok(Arguments {
        args: Value::List(args.unwrap_or_default().into()),
        kwargs,
    })
}

fn kwargs(object: &DocNode<'_>, runtime: Runtime, role: ValueRole) -> Read<Value> {
    ensure_runtime_has_kwargs(object, runtime)?;
    let mut fields = Vec::new();
    for (key, item) in object.entries()? {
        fields.push((key.clone(), value(&item, runtime, role)?));
    }
    Ok(Value::Object(fields.into()))
}

pub(super) fn ensure_runtime_has_kwargs(node: &DocNode<'_>, runtime: Runtime) -> Read<()> {
    node.ensure(
        runtime.capabilities().has_kwargs,
        "only the python runtime has kwargs",
    )
}

/// Reads a string or tagged bytes, as bytes.
pub(super) fn bytes(node: &DocNode<'_>) -> Read<Vec<u8>> {
    Tagged::of(node.value).map_err(|rule| node.problem(rule))?;
    let bytes = tagged::as_bytes(node.value)
        .ok_or_else(|| node.problem("it must be a string (quote a number) or tagged bytes"))?;
    node.ensure(bytes.len() <= VALUE_BYTES, TOO_LARGE)?;
    Ok(bytes)
}

/// Reads the name of a group or a case.
pub(super) fn name(node: &DocNode<'_>) -> Read<String> {
    let name = node.string()?;
    node.ensure(
        !node.secrets.are_in(node.value),
        "a name is shown, so it must hold no secret",
    )?;
    node.ensure(
        (1..=200).contains(&name.chars().count()),
        "a name has 1 to 200 characters",
    )?;
    Ok(name)
}

/// Reads a name in the code, such as `Basket.total`.
pub(super) fn dotted_name(node: &DocNode<'_>) -> Read<String> {
    let name = node.string()?;
    let is_name = name.len() <= 256 && name.split('.').all(|part| !part.is_empty());
    node.ensure(is_name, "it must be a name, or names joined by dots")?;
    Ok(name)
}

/// Gives the keys with which a group or a reference names the code to ask.
pub(super) fn target_keys(runtime: Runtime) -> &'static [&'static str] {
    match runtime.capabilities().interface {
        Interface::Commands => &["command"],
        Interface::Functions => &["module", "export"],
        Interface::Requests => &[],
    }
}

/// Reads a module: a path in the repository, or for Python also a name to import.
pub(super) fn module(node: &DocNode<'_>, runtime: Runtime) -> Read<String> {
    let written = node.string()?;
    let module = normalized_module(&written);
    if runtime.loads(Language::Python) && !module.ends_with(".py") {
        node.ensure(
            module.split('.').all(is_python_name),
            "it must be a dotted name, or the path of a .py file",
        )?;
    } else {
        node.ensure(
            module == "." || is_plain_path(module),
            "it must be a relative path in the repository, with no empty or .. segment",
        )?;
    }
    Ok(module.to_owned())
}

fn is_python_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_alphanumeric() || letter == '_';
    !name.is_empty() && name.chars().all(is_allowed)
}

/// Reads the name of an image, which must have a digest.
pub(super) fn pinned_image(node: &DocNode<'_>) -> Read<ImageRef> {
    ImageRef::parse(&node.string()?).ok_or_else(|| node.problem(format!("it {}", ImageRef::RULE)))
}

/// Reads an argument of a command, or the value of a variable.
pub(super) fn word(node: &DocNode<'_>) -> Read<String> {
    node.ensure(
        node.value.as_text().is_some(),
        "it must be a string; quote a number or a boolean",
    )?;
    let word = node.string()?;
    node.ensure(
        word.len() <= WORD_BYTES,
        "it is longer than the limit of 127 KiB",
    )?;
    Ok(word)
}

/// Reads a program and its arguments.
pub(super) fn command(node: &DocNode<'_>) -> Read<Vec<String>> {
    node.ensure(
        node.value.as_list().is_some(),
        "a command is a list of arguments, such as [sh, -c, \"make all\"]",
    )?;
    let words = node.nonempty_list(word)?;
    if let Some(program) = words.first() {
        node.ensure(!program.is_empty(), "the program's name is empty")?;
    }
    Ok(words)
}

pub(super) fn exit_code(node: &DocNode<'_>) -> Read<i64> {
    node.integer(0..=255)
}

/// Reads environment variables, as names and values.
pub(super) fn env(node: &DocNode<'_>) -> Read<Vec<(String, String)>> {
    let rule = "a variable's name must not be empty or hold =";
    named_entries(node, is_variable_name, rule, word)
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.len() < 1024 && !name.contains('=')
}

/// Reads files, as names and what `content` makes of each.
pub(super) fn files<T>(
    node: &DocNode<'_>,
    content: impl Fn(&DocNode<'_>) -> Read<T>,
) -> Read<Vec<(String, T)>> {
    let rule = "a file's name must be a relative path with no empty, . or .. segment";
    let files = named_entries(node, is_file_name, rule, content)?;
    for (name, _) in &files {
        let is_folder = files.iter().any(|(other, _)| is_inside(other, name));
        node.ensure(!is_folder, "one file's name is another's folder")?;
    }
    Ok(files)
}

fn is_file_name(name: &str) -> bool {
    is_plain_path(name) && name.len() < 1024 && name.split('/').all(|part| part.len() < 256)
}

fn is_inside(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.starts_with('/'))
}

/// Reads an object whose keys the author chose. A key that holds a NUL or fails `is_name` is
/// refused with `rule`.
pub(super) fn named_entries<T>(
    node: &DocNode<'_>,
    is_name: impl Fn(&str) -> bool,
    rule: &str,
    read: impl Fn(&DocNode<'_>) -> Read<T>,
) -> Read<Vec<(String, T)>> {
    let mut entries = Vec::new();
    for (key, item) in node.entries()? {
        let name = match key.as_str() {
            Some(name) if !name.contains('\0') && is_name(name) => name,
            _ => return Err(item.problem(rule)),
        };
        entries.push((name.to_owned(), read(&item)?));
    }
    Ok(entries)
}
