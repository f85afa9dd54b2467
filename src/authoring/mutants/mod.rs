//! Mutant schemata: one text that holds every mutant of a file, each behind a numbered switch.
//!
//! The switch, `_holdout_(number)`, is defined by the worker before the file is loaded. Text is only ever added around
//! the original, so with no mutant active the original is what runs.

mod edit;
mod javascript;
mod paths;
mod python;
mod walk;

pub(crate) use self::paths::is_auxiliary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grammar {
    JavaScript,
    TypeScript,
    Tsx,
    Python,
}

/// One change, as it is told to a person.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mutant {
    pub(crate) number: usize,
    /// From 1, in the original.
    pub(crate) line: usize,
    /// From 1, in characters.
    pub(crate) column: usize,
    pub(crate) original: String,
    /// Empty for a deleted statement.
    pub(crate) replacement: String,
}

#[derive(Debug)]
pub(crate) struct Instrumented {
    pub(crate) text: String,
    /// The number that the last line gives to the switch, which tells that the file was loaded.
    pub(crate) marker: usize,
    pub(crate) mutants: Vec<Mutant>,
}

/// The marker has the number `first`, and the mutants the following ones, without gaps. `None` where the file does not
/// parse cleanly, or cannot hold a switch.
pub(crate) fn instrument(language: Grammar, source: &str, first: usize) -> Option<Instrumented> {
    let code = source.trim_start_matches('\u{feff}');
    let byte_order_mark = &source[..source.len() - code.len()];
    let tree = parse(language, code)?;
    let (mut text, mutants) = match language {
        Grammar::Python => walk::instrument::<python::Python>(&tree, code, first),
        _ => walk::instrument::<javascript::JavaScript>(&tree, code, first),
    }?;
    if matches!(language, Grammar::TypeScript | Grammar::Tsx) {
        javascript::switch_off_type_checks(&mut text);
    }
    text.insert_str(0, byte_order_mark);
    Some(Instrumented {
        text,
        marker: first,
        mutants,
    })
}

fn parse(language: Grammar, code: &str) -> Option<tree_sitter::Tree> {
    let grammar = match language {
        Grammar::JavaScript => tree_sitter_javascript::LANGUAGE,
        Grammar::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Grammar::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        Grammar::Python => tree_sitter_python::LANGUAGE,
    };
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    parser
        .parse(code, None)
        .filter(|tree| !tree.root_node().has_error())
}

#[cfg(test)]
mod tests;
