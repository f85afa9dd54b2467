//! Rewrites a source file so that one text holds all its mutants, each behind a numbered switch.
//! The technique is known as mutant schemata.
//!
//! The switch is a call of `_holdout_(number)`, which the worker defines before the file is loaded.
//! A *site* is an expression or a statement that has mutants. Text is only ever added around a
//! site, so with every switch off the original code is what runs. This folder only parses and
//! writes strings: it runs nothing, and touches no file.
//!
//! | file | its job |
//! |---|---|
//! | `instrument.rs` | takes a file's source, and gives its text with the mutants in it |
//! | `walk.rs` | goes through the syntax tree, and writes the switches |
//! | `rules.rs` | the trait through which the walk asks a language what to do |
//! | `javascript.rs`, `python.rs` | each language's mutations, and the spelling of its switches |
//! | `place.rs` | a syntax node together with its ancestors |
//! | `edit.rs` | one mutation, and its description for people |
//! | `grammar.rs` | tells a file's language from its path, and parses it |
//! | `auxiliary.rs` | tells tests and vendored code by their paths |

mod auxiliary;
mod edit;
mod grammar;
mod instrument;
mod javascript;
mod place;
mod python;
mod rules;
mod walk;

pub(crate) use self::auxiliary::is_auxiliary;
pub(super) use self::edit::Mutant;
pub(crate) use self::grammar::{Grammar, source_grammar};
pub(super) use self::instrument::{Instrumented, instrument};
pub(crate) use self::javascript::switch_off_type_checks;

#[cfg(test)]
mod tests;
