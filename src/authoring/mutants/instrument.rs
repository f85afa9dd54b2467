//! Takes a file's source, and gives its text with every mutant in it.

use super::edit::Mutant;
use super::grammar::Grammar;
use super::javascript::{JavaScript, switch_off_type_checks};
use super::python::Python;
use super::walk;

#[derive(Debug)]
pub(in crate::authoring) struct Instrumented {
    pub(in crate::authoring) text: String,
    /// The number that the file's last line gives to the switch, to tell that the file was loaded.
    pub(in crate::authoring) marker: usize,
    pub(in crate::authoring) mutants: Vec<Mutant>,
}

/// Puts mutants into `source`, and numbers them from `marker + 1` without gaps. Gives `None` if the
/// file does not parse cleanly, or cannot hold a switch.
pub(in crate::authoring) fn instrument(
    grammar: Grammar,
    source: &str,
    marker: usize,
) -> Option<Instrumented> {
    let code = source.trim_start_matches('\u{feff}');
    let byte_order_mark = &source[..source.len() - code.len()];
    let tree = grammar.parse(code)?;
    let (mut text, mutants) = match grammar {
        Grammar::Python => walk::write_switches::<Python>(&tree, code, marker)?,
        _ => walk::write_switches::<JavaScript>(&tree, code, marker)?,
    };
    if matches!(grammar, Grammar::TypeScript | Grammar::Tsx) {
        switch_off_type_checks(&mut text);
    }
    text.insert_str(0, byte_order_mark);
    Some(Instrumented {
        text,
        marker,
        mutants,
    })
}
