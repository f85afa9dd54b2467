//! What the walk over a syntax tree needs to know of a language.

use super::edit::Edit;
use super::place::Place;

pub(super) trait Rules {
    /// The kinds of node whose `body` runs only when it is called.
    const FUNCTIONS: &[&str];

    /// Tells whether switches would work in this file.
    fn can_hold_switches(code: &str) -> bool;

    /// Tells whether the node, and everything in it, must stay untouched.
    fn is_left_alone(place: &Place) -> bool;

    /// Gives the mutations of this node. A node that has any is a site.
    fn edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>>;

    /// Gives the text around a site that chooses between its alternatives and the original.
    fn wrapper(site: &Site) -> Wrapper;

    /// Gives the file's last line, which calls the switch with `number` to report the load.
    fn marker(number: usize) -> String;
}

/// A node with its mutants.
pub(super) struct Site<'a> {
    pub(super) place: &'a Place<'a, 'a>,
    pub(super) alternatives: Vec<Alternative>,
    /// Whether added text ends right where the site starts.
    pub(super) follows_switch: bool,
}

/// What runs in place of a site when one switch is on.
pub(super) struct Alternative {
    pub(super) number: usize,
    /// The site's mutated text, which is empty for a deletion.
    pub(super) text: String,
}

/// The text that goes before and after a site.
pub(super) struct Wrapper {
    pub(super) opening: String,
    pub(super) closing: &'static str,
}
