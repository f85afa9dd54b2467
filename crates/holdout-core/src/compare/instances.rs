//! Equality where a side is an instance, or is what a call printed.

use std::collections::BTreeMap;

use holdout_protocol::value::{Integer, Text};

use super::equal::{same, same_in_any_order};
use super::normal::{Fields, Instance, Normal, Printed};
use crate::plan::Comparison;

pub(crate) fn same_instance(
    expected: &Instance,
    actual: &Instance,
    comparison: &Comparison,
    unordered: bool,
) -> bool {
    expected.class == actual.class
        && expected.has_contents == actual.has_contents
        && (!expected.has_contents || same(&expected.plain, &actual.plain, comparison, unordered))
        && same_attributes(expected, actual, comparison)
        && same_views(expected, actual, comparison, unordered)
}

/// A caller cannot tell a field from a property, so one may become the other.
fn same_attributes(expected: &Instance, actual: &Instance, comparison: &Comparison) -> bool {
    let mut actual = actual.attributes();
    // In JavaScript a name with an underscore is private by custom. Its value counts, and its name does not.
    let is_private = |name: &Text| name.as_bytes().starts_with(b"_");
    let mut renamed = Vec::new();
    for (name, wanted) in expected.attributes() {
        match actual.remove(name) {
            Some(found) if same(wanted, found, comparison, false) => {}
            None if is_private(name) => renamed.push(wanted),
            _ => return false,
        }
    }
    actual.keys().all(|name| is_private(name))
        && same_in_any_order(renamed, actual.into_values().collect(), comparison)
}

/// Views stand in for state that is out of sight. A class may gain one, such as a `__repr__`, and be the same.
fn same_views(
    expected: &Instance,
    actual: &Instance,
    comparison: &Comparison,
    unordered: bool,
) -> bool {
    let is_kept = |(name, wanted): &(Text, Normal)| {
        let unordered = unordered && name.as_bytes() == b"items";
        find(&actual.views, name).is_some_and(|found| same(wanted, found, comparison, unordered))
    };
    !(expected.is_opaque || actual.is_opaque) || expected.views.iter().all(is_kept)
}

/// A plan may write an instance as its contents, or as its public fields with any of its properties.
pub(crate) fn stands_for(
    written: &Normal,
    actual: &Instance,
    comparison: &Comparison,
    unordered: bool,
) -> bool {
    if actual.has_contents {
        return same(written, &actual.plain, comparison, unordered) || are_lines(written, actual);
    }
    let (Normal::Object(written), Normal::Object(fields)) = (written, &actual.plain) else {
        return false;
    };
    // An empty object says that there is nothing to see, which is not so where state is hidden.
    if written.is_empty() && actual.is_opaque {
        return false;
    }
    let attributes = actual.attributes();
    let is_right = |(name, wanted): &(Text, Normal)| {
        attributes
            .get(name)
            .is_some_and(|found| same(wanted, found, comparison, false))
    };
    fields.iter().all(|(name, _)| find(written, name).is_some()) && written.iter().all(is_right)
}

/// A stream that has not been read from gives its lines to whoever iterates over it, so a list of those stands for it.
fn are_lines(written: &Normal, actual: &Instance) -> bool {
    let (Normal::List { items, .. }, Normal::Atom(kind, contents)) = (written, &actual.plain)
    else {
        return false;
    };
    let position = find(&actual.properties, &"position".into());
    let is_unread =
        actual.is_stream && matches!(position, Some(Normal::Integer(Integer::Small(0))));
    let lines: Vec<_> = contents.split_inclusive(|&byte| byte == b'\n').collect();
    let is_line = |(item, line): (&Normal, &&[u8])| matches!(item, Normal::Atom(item_kind, bytes) if item_kind == kind && bytes == line);
    is_unread && items.len() == lines.len() && items.iter().zip(&lines).all(is_line)
}

/// What is expected to be printed must be. A strict comparison also minds output on stdout that nobody expects.
pub(crate) fn same_output(expected: &Fields, actual: &Fields, comparison: &Comparison) -> bool {
    let stdout = Text::from("stdout");
    let is_unwanted =
        comparison.strict && find(expected, &stdout).is_none() && find(actual, &stdout).is_some();
    let is_printed = |(name, wanted): &(Text, Normal)| {
        find(actual, name).is_some_and(|found| same(wanted, found, comparison, false))
    };
    !is_unwanted && expected.iter().all(is_printed)
}

fn find<'a>(fields: &'a Fields, name: &Text) -> Option<&'a Normal> {
    fields
        .binary_search_by(|(key, _)| key.cmp(name))
        .ok()
        .map(|position| &fields[position].1)
}

impl Instance {
    fn attributes(&self) -> BTreeMap<&Text, &Normal> {
        let fields = match &self.plain {
            Normal::Object(fields) if !self.has_contents => &fields[..],
            _ => &[],
        };
        self.properties
            .iter()
            .chain(fields)
            .map(|(name, value)| (name, value))
            .collect()
    }
}

impl Normal {
    /// What the call returned, and what it printed.
    pub(crate) fn with_output(&self) -> (&Self, &Fields) {
        match self {
            Self::Printed(printed) => {
                let Printed { returned, streams } = &**printed;
                (returned, streams)
            }
            _ => (self, &[]),
        }
    }
}
