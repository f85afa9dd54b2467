//! Copies a file from start to end, and puts switches around the places that a language's rules pick.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::Mutant;
use super::edit::Edit;

/// What lies deeper is copied as it is, which bounds the recursion.
pub(super) const DEEPEST_NODE: usize = 300;
/// Each site opens two parentheses. Python allows 200, and its parser's stack ends sooner in some releases.
const DEEPEST_SITE: usize = 24;
/// A mutant repeats the text of its site, so long ones would make the file grow with the square of its length.
const LONGEST_MUTANT: usize = 500;

pub(super) trait Rules {
    /// Nodes whose `body` runs only when it is called.
    const FUNCTIONS: &[&str];

    fn can_hold_switches(code: &str) -> bool;
    /// Whether nothing in this node may be touched.
    fn is_left_alone(place: &Place) -> bool;
    fn edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>>;
    /// What goes before and after a site. An alternative is a number and the site's mutated text, which is empty for a
    /// deletion. `follows_switch` tells that added text ends right where the site starts.
    fn switches(
        place: &Place,
        alternatives: &[(usize, String)],
        follows_switch: bool,
    ) -> (String, &'static str);
    fn marker(number: usize) -> String;
}

/// A node with the way to it, as a tree finds a parent only by searching from its root.
pub(super) struct Place<'walk, 'tree> {
    pub(super) code: &'tree str,
    pub(super) node: Node<'tree>,
    /// The node's role in its parent, or "".
    pub(super) field: &'tree str,
    pub(super) parent: Option<&'walk Place<'walk, 'tree>>,
    pub(super) is_in_function: bool,
    depth: usize,
}

impl<'tree> Place<'_, 'tree> {
    pub(super) fn kind(&self) -> &'tree str {
        self.node.kind()
    }

    pub(super) fn parent_kind(&self) -> &'tree str {
        self.parent.map_or("", Place::kind)
    }

    pub(super) fn ancestors(&self) -> impl Iterator<Item = &Place<'_, 'tree>> {
        std::iter::successors(self.parent, |place| place.parent)
    }

    /// The node's bytes, without the comments that the parser may count to its end.
    pub(super) fn range(&self) -> Range<usize> {
        let mut last = self.node;
        while let Some(child) = last
            .children(&mut last.walk())
            .filter(|child| !child.is_extra())
            .last()
        {
            last = child;
        }
        // The last token can be one that the tree does not show.
        let ends_in_comment = self
            .node
            .descendant_for_byte_range(self.node.end_byte() - 1, self.node.end_byte());
        let end = if ends_in_comment.is_some_and(|node| node.is_extra()) {
            last
        } else {
            self.node
        }
        .end_byte();
        self.node.start_byte()..end
    }

    pub(super) fn text(&self) -> &'tree str {
        self.text_of(self.node)
    }

    pub(super) fn text_of(&self, node: Node) -> &'tree str {
        self.code.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field_text(&self, field: &str) -> &'tree str {
        self.node
            .child_by_field_name(field)
            .map_or("", |child| self.text_of(child))
    }

    /// Swaps each operator among the node's own tokens that the table has.
    pub(super) fn swapped_operators(&self, table: &[(&str, &str)]) -> Vec<Edit<'tree>> {
        let swapped = |token: Node<'tree>| {
            table
                .iter()
                .find(|(from, _)| *from == token.kind())
                .map(|(_, to)| Edit::new(token, *to))
        };
        self.node
            .children(&mut self.node.walk())
            .filter(|child| !child.is_named())
            .filter_map(swapped)
            .collect()
    }
}

pub(super) fn instrument<R: Rules>(
    tree: &Tree,
    code: &str,
    marker: usize,
) -> Option<(String, Vec<Mutant>)> {
    if !R::can_hold_switches(code) {
        return None;
    }
    let mut writer = Writer {
        code,
        copied: 0,
        text: String::new(),
        marker,
        mutants: Vec::new(),
    };
    let root = Place {
        code,
        node: tree.root_node(),
        field: "",
        parent: None,
        is_in_function: false,
        depth: 0,
    };
    writer.visit::<R>(&root, 0);
    writer.insert(code.len(), &R::marker(marker));
    Some((writer.text, writer.mutants))
}

struct Writer<'code> {
    code: &'code str,
    copied: usize,
    text: String,
    marker: usize,
    mutants: Vec<Mutant>,
}

impl Writer<'_> {
    fn visit<R: Rules>(&mut self, place: &Place, open_sites: usize) {
        if place.depth > DEEPEST_NODE || open_sites >= DEEPEST_SITE || R::is_left_alone(place) {
            return;
        }
        let closing = self.open_site::<R>(place);
        let mut cursor = place.node.walk();
        let mut has_child = cursor.goto_first_child();
        while has_child {
            let (node, field) = (cursor.node(), cursor.field_name().unwrap_or_default());
            if node.is_named() && !node.is_extra() {
                let is_in_function = place.is_in_function
                    || (field == "body" && R::FUNCTIONS.contains(&place.kind()));
                let child = Place {
                    node,
                    field,
                    parent: Some(place),
                    is_in_function,
                    depth: place.depth + 1,
                    ..*place
                };
                self.visit::<R>(&child, open_sites + usize::from(closing.is_some()));
            }
            has_child = cursor.goto_next_sibling();
        }
        if let Some((end, text)) = closing {
            self.insert(end, text);
        }
    }

    /// Writes the node's mutants, if it has any, and returns where and how the site is closed.
    fn open_site<R: Rules>(&mut self, place: &Place) -> Option<(usize, &'static str)> {
        let edits = Some(R::edits(place)).filter(|edits| !edits.is_empty())?;
        let site = place.range();
        let mut alternatives: Vec<(usize, String)> = Vec::new();
        for edit in edits {
            let (before, after) = edit.surroundings(self.code, &site);
            if before.len() + edit.text.len() + after.len() > LONGEST_MUTANT {
                continue;
            }
            let mutated = format!("{before}{}{after}", edit.text);
            if mutated != self.code[site.clone()]
                && alternatives.iter().all(|(_, other)| *other != mutated)
            {
                let number = self.marker + 1 + self.mutants.len();
                self.mutants.push(edit.describe(self.code, &site, number));
                alternatives.push((number, mutated));
            }
        }
        if alternatives.is_empty() {
            return None;
        }
        let (opening, closing) = R::switches(place, &alternatives, self.copied == site.start);
        self.insert(site.start, &opening);
        Some((site.end, closing))
    }

    fn insert(&mut self, offset: usize, text: &str) {
        self.text.push_str(&self.code[self.copied..offset]);
        self.text.push_str(text);
        self.copied = offset;
    }
}
