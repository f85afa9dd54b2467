//! The rules of equality for an instance of a class, and for what a call printed.

use std::collections::BTreeMap;

use holdout_protocol::value::{Integer, Text};

use super::equal::Equality;
use super::normal::{Fields, Instance, Normal};

impl Equality<'_> {
    pub(super) fn same_instance(
        &self,
        expected: &Instance,
        actual: &Instance,
        unordered: bool,
    ) -> bool {
        if expected.class != actual.class || expected.has_contents != actual.has_contents {
            return false;
        }
        if expected.has_contents && !self.same_at_top(&expected.plain, &actual.plain, unordered) {
            return false;
        }
        self.same_attributes(expected, actual) && self.same_views(expected, actual, unordered)
    }

    /// Tells whether a plain value that a plan has written stands for an instance. A plan may write
    /// an instance as its contents, or as all of its public fields and any of its properties.
    pub(super) fn stands_for(&self, written: &Normal, actual: &Instance, unordered: bool) -> bool {
        if actual.has_contents {
            return self.same_at_top(written, &actual.plain, unordered)
                || are_lines_of_stream(written, actual);
        }
        let (Normal::Object(written), Normal::Object(fields)) = (written, &actual.plain) else {
            return false;
        };
        // An empty object says that there is nothing to see, which is untrue of hidden state.
        if written.is_empty() && actual.is_opaque {
            return false;
        }
        let attributes = attributes(actual);
        let is_right = |(name, wanted): &(Text, Normal)| {
            let found = attributes.get(name);
            found.is_some_and(|found| self.same(wanted, found))
        };
        let names_every_field = fields.iter().all(|(name, _)| find(written, name).is_some());
        names_every_field && written.iter().all(is_right)
    }

    /// Compares what two calls returned and printed. All output that is expected must be there. A
    /// strict comparison also refuses output on stdout where none is expected.
    pub(super) fn same_with_output(&self, expected: &Normal, actual: &Normal) -> bool {
        let (expected, expected_output) = expected.with_output();
        let (actual, output) = actual.with_output();
        if !self.same(expected, actual) {
            return false;
        }
        let has_stdout = |streams| find(streams, &"stdout".into()).is_some();
        if self.comparison.strict && !has_stdout(expected_output) && has_stdout(output) {
            return false;
        }
        expected_output
            .iter()
            .all(|(name, wanted)| find(output, name).is_some_and(|found| self.same(wanted, found)))
    }

    /// Compares fields and properties as one set, because a caller cannot tell them apart.
    fn same_attributes(&self, expected: &Instance, actual: &Instance) -> bool {
        // In JavaScript a name with an underscore is private by custom, so only its value counts.
        let is_private = |name: &Text| name.as_bytes().starts_with(b"_");
        let mut unmatched = attributes(actual);
        let mut renamed = Vec::new();
        for (name, wanted) in attributes(expected) {
            match unmatched.remove(name) {
                Some(found) if self.same(wanted, found) => {}
                None if is_private(name) => renamed.push(wanted),
                _ => return false,
            }
        }
        unmatched.keys().all(|name| is_private(name))
            && self.same_in_any_order(renamed, unmatched.into_values().collect())
    }

    /// Compares the views, which stand in for hidden state. Only the expected views count, because
    /// a class may gain one, such as a `__repr__`, and still be the same.
    fn same_views(&self, expected: &Instance, actual: &Instance, unordered: bool) -> bool {
        if !expected.is_opaque && !actual.is_opaque {
            return true;
        }
        expected.views.iter().all(|(name, wanted)| {
            let unordered = unordered && name.as_bytes() == b"items";
            let found = find(&actual.views, name);
            found.is_some_and(|found| self.same_at_top(wanted, found, unordered))
        })
    }
}

/// Tells whether a list holds the lines of an unread stream, which is what iterating over it gives.
fn are_lines_of_stream(written: &Normal, actual: &Instance) -> bool {
    let (Normal::List(_, items), Normal::Atom(kind, contents)) = (written, &actual.plain) else {
        return false;
    };
    let position = find(&actual.properties, &"position".into());
    let is_unread = matches!(position, Some(Normal::Integer(Integer::Small(0))));
    let lines: Vec<_> = contents.split_inclusive(|&byte| byte == b'\n').collect();
    if !actual.is_stream || !is_unread || items.len() != lines.len() {
        return false;
    }
    items.iter().zip(lines).all(|(item, line)| match item {
        Normal::Atom(item_kind, bytes) => item_kind == kind && bytes == line,
        _ => false,
    })
}

/// Gives the properties and the public fields of an instance, by name.
fn attributes(instance: &Instance) -> BTreeMap<&Text, &Normal> {
    let fields: &Fields = match &instance.plain {
        Normal::Object(fields) if !instance.has_contents => fields,
        _ => &[],
    };
    let all = instance.properties.iter().chain(fields);
    all.map(|(name, value)| (name, value)).collect()
}

fn find<'a>(fields: &'a Fields, name: &Text) -> Option<&'a Normal> {
    let position = fields.binary_search_by(|(key, _)| key.cmp(name)).ok()?;
    Some(&fields[position].1)
}
