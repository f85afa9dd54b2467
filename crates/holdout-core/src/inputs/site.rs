//! Addresses of the values inside the parts of an input, which are what a mutation or a cut acts
//! on.

use holdout_protocol::value::{Text, Value, tagged};

/// Where one value is inside a part of an input.
#[derive(Clone)]
pub(super) struct Site {
    /// The position of the part among the input's parts.
    part: usize,
    /// The position of the child to take at each level, from the part down to the value.
    route: Vec<usize>,
    /// The key of the nearest field that holds the value, perhaps through lists.
    pub(super) key: Option<Text>,
}

impl Site {
    /// Tells whether the site is a whole part, and not something inside one.
    pub(super) fn is_whole_part(&self) -> bool {
        self.route.is_empty()
    }

    /// Finds the site's value, given the values of all the parts.
    pub(super) fn in_values<'a>(&self, values: &'a mut [Value]) -> Option<&'a mut Value> {
        let mut value = values.get_mut(self.part)?;
        for &position in &self.route {
            value = value.child_mut(position)?;
        }
        Some(value)
    }
}

/// Calls `visit` with the value of a part and with every value inside it, outermost first.
///
/// Inside a tag, only a list of items and the arguments of a `new` are visited. A change to
/// anything else could break the tag.
pub(super) fn walk(part: usize, value: &Value, visit: &mut impl FnMut(&Site, &Value)) {
    let mut site = Site {
        part,
        route: Vec::new(),
        key: None,
    };
    descend(&mut site, value, visit);
}

fn descend(site: &mut Site, value: &Value, visit: &mut impl FnMut(&Site, &Value)) {
    visit(site, value);
    let outer_key = site.key.clone();
    let kind = value.get(tagged::KEY);
    for (position, child) in value.children().enumerate() {
        site.route.push(position);
        site.key = match value.as_object() {
            Some(fields) => Some(fields[position].0.clone()),
            None => outer_key.clone(),
        };
        if kind.is_none() || child.as_list().is_some() {
            descend(site, child, visit);
        } else if kind.and_then(Value::as_str) == Some("new") {
            descend_into_args(site, child, visit);
        }
        site.route.pop();
    }
}

/// Visits each argument in `call`, which is the `{export, args}` of a `new` tag. The list itself is
/// not visited.
fn descend_into_args(site: &mut Site, call: &Value, visit: &mut impl FnMut(&Site, &Value)) {
    let fields = call.as_object().unwrap_or_default();
    let Some(position) = fields.iter().position(|(key, _)| key.as_bytes() == b"args") else {
        return;
    };
    let (_, args) = &fields[position];
    site.route.push(position);
    for (index, arg) in args.children().enumerate() {
        site.route.push(index);
        descend(site, arg, visit);
        site.route.pop();
    }
    site.route.pop();
}
