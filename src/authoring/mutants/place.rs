//! A syntax node together with its ancestors. The walk keeps those itself, because tree-sitter
//! finds a node's parent only by searching from the root.

use std::ops::Range;

use tree_sitter::Node;

use super::edit::Edit;

/// Nodes that lie deeper than this are copied as they are, which bounds the recursion.
pub(super) const DEEPEST_NODE: usize = 300;

pub(super) struct Place<'walk, 'tree> {
    /// The text of the whole file.
    pub(super) code: &'tree str,
    pub(super) node: Node<'tree>,
    /// The node's role in its parent, such as `condition`. It is empty if the role has no name.
    pub(super) field: &'tree str,
    pub(super) parent: Option<&'walk Place<'walk, 'tree>>,
    pub(super) is_in_function: bool,
    pub(super) depth: usize,
}

impl<'tree> Place<'_, 'tree> {
    pub(super) fn kind(&self) -> &'tree str {
        self.node.kind()
    }

    pub(super) fn parent_kind(&self) -> &'tree str {
        self.parent.map_or("", Place::kind)
    }

    pub(super) fn is_statement(&self) -> bool {
        self.kind().ends_with("_statement")
    }

    /// Gives the places around this one, from the nearest outwards.
    pub(super) fn ancestors(&self) -> impl Iterator<Item = &Place<'_, 'tree>> {
        std::iter::successors(self.parent, |place| place.parent)
    }

    pub(super) fn is_inside(&self, kind: &str) -> bool {
        self.ancestors().any(|outer| outer.kind() == kind)
    }

    /// Gives the node's bytes, without the comments that the parser may count to its end.
    pub(super) fn range(&self) -> Range<usize> {
        let end = self.node.end_byte();
        let ends_in_comment = self
            .node
            .descendant_for_byte_range(end - 1, end)
            .is_some_and(|node| node.is_extra());
        // The tree does not show every token, so its last one marks the end only before a comment.
        let end = if ends_in_comment {
            last_token(self.node).end_byte()
        } else {
            end
        };
        self.node.start_byte()..end
    }

    pub(super) fn text(&self) -> &'tree str {
        self.text_of(self.node)
    }

    /// Gives the text of the child with this role, which is empty if there is no such child.
    pub(super) fn field_text(&self, field: &str) -> &'tree str {
        self.node
            .child_by_field_name(field)
            .map_or("", |child| self.text_of(child))
    }

    /// Makes the edit that puts `text` in place of the whole node.
    pub(super) fn replaced_by(&self, text: impl Into<String>) -> Edit<'tree> {
        Edit::new(self.node, text)
    }

    /// Makes an edit for each of the node's own operators for which `swaps` has a replacement.
    pub(super) fn swapped_operators(&self, swaps: &[(&str, &str)]) -> Vec<Edit<'tree>> {
        self.node
            .children(&mut self.node.walk())
            .filter(|child| !child.is_named())
            .filter_map(|token| Edit::swap(token, swaps))
            .collect()
    }

    fn text_of(&self, node: Node) -> &'tree str {
        self.code.get(node.byte_range()).unwrap_or_default()
    }
}

pub(super) fn last_child(node: Node) -> Option<Node> {
    node.child(node.child_count().checked_sub(1)?)
}

/// Gives the last leaf of `node` that is not a comment.
fn last_token(node: Node) -> Node {
    let mut last = node;
    while let Some(child) = last
        .children(&mut last.walk())
        .filter(|child| !child.is_extra())
        .last()
    {
        last = child;
    }
    last
}
