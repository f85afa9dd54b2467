//! Copies a file from start to end, and puts switches around the sites that the rules pick.

use std::ops::Range;

use tree_sitter::Tree;

use super::edit::{Edit, Mutant};
use super::place::{DEEPEST_NODE, Place};
use super::rules::{Alternative, Rules, Site};

/// How deeply sites may nest. Each opens two parentheses, of which Python allows 200, and in some
/// releases its parser runs out of stack sooner.
const DEEPEST_SITE: usize = 24;
/// A mutant repeats the text of its site. Without this limit in bytes, a file could grow with the
/// square of its length.
const LONGEST_MUTANT: usize = 500;

/// Gives `code` with its switches, and its mutants, which are numbered from `marker + 1`. Gives
/// `None` if the file cannot hold a switch.
pub(super) fn write_switches<R: Rules>(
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
    /// How many bytes of `code` have been copied to `text`.
    copied: usize,
    text: String,
    marker: usize,
    mutants: Vec<Mutant>,
}

/// The text that closes a site, and the offset in the original at which it goes.
struct SiteEnd {
    offset: usize,
    text: &'static str,
}

impl Writer<'_> {
    /// Writes the switches of a node and of all within it. `open_sites` counts the sites around it.
    fn visit<R: Rules>(&mut self, place: &Place, open_sites: usize) {
        if place.depth > DEEPEST_NODE || open_sites >= DEEPEST_SITE || R::is_left_alone(place) {
            return;
        }
        match self.open_site::<R>(place) {
            Some(end) => {
                self.visit_children::<R>(place, open_sites + 1);
                self.insert(end.offset, end.text);
            }
            None => self.visit_children::<R>(place, open_sites),
        }
    }

    fn visit_children<R: Rules>(&mut self, place: &Place, open_sites: usize) {
        let mut cursor = place.node.walk();
        let mut has_child = cursor.goto_first_child();
        while has_child {
            let node = cursor.node();
            if node.is_named() && !node.is_extra() {
                let field = cursor.field_name().unwrap_or_default();
                let is_function_body = field == "body" && R::FUNCTIONS.contains(&place.kind());
                let child = Place {
                    code: place.code,
                    node,
                    field,
                    parent: Some(place),
                    is_in_function: place.is_in_function || is_function_body,
                    depth: place.depth + 1,
                };
                self.visit::<R>(&child, open_sites);
            }
            has_child = cursor.goto_next_sibling();
        }
    }

    /// Writes the node's mutants, and says how to close the site. Gives `None` if it has none.
    fn open_site<R: Rules>(&mut self, place: &Place) -> Option<SiteEnd> {
        let edits = R::edits(place);
        if edits.is_empty() {
            return None;
        }
        let range = place.range();
        let alternatives = self.add_mutants(edits, &range);
        if alternatives.is_empty() {
            return None;
        }
        let follows_switch = self.copied == range.start;
        let wrapper = R::wrapper(&Site {
            place,
            alternatives,
            follows_switch,
        });
        self.insert(range.start, &wrapper.opening);
        Some(SiteEnd {
            offset: range.end,
            text: wrapper.closing,
        })
    }

    /// Makes a numbered mutant of each edit that gives the site a new text which is short enough.
    fn add_mutants(&mut self, edits: Vec<Edit>, site: &Range<usize>) -> Vec<Alternative> {
        let mut alternatives: Vec<Alternative> = Vec::new();
        for edit in edits {
            let (before, after) = edit.surroundings(self.code, site);
            if before.len() + edit.text.len() + after.len() > LONGEST_MUTANT {
                continue;
            }
            let text = format!("{before}{}{after}", edit.text);
            let is_repeat = alternatives.iter().any(|other| other.text == text);
            if is_repeat || text == self.code[site.clone()] {
                continue;
            }
            let number = self.marker + 1 + self.mutants.len();
            self.mutants.push(edit.describe(self.code, site, number));
            alternatives.push(Alternative { number, text });
        }
        alternatives
    }

    /// Copies the original up to `offset`, and adds `text` there.
    fn insert(&mut self, offset: usize, text: &str) {
        self.text.push_str(&self.code[self.copied..offset]);
        self.text.push_str(text);
        self.copied = offset;
    }
}
