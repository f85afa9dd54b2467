//! Changes values in the text of a plan or a workflow, and keeps the rest of it byte for byte.
//!
//! Edits change only the tree of values. [`Editor::finish`] then compares that with the old tree,
//! and rewrites the text where they differ. A YAML alias stays as long as it equals its anchor, and
//! is written out once it does not. All of this works on bytes in memory, and touches no file.
//!
//! | file | its job |
//! |---|---|
//! | `edits.rs` | [`Editor`], which collects the edits and checks the new text |
//! | `tokens.rs` | lists the values of a text in order |
//! | `spans.rs` | finds the bytes of each of those values |
//! | `rewrite.rs` | compares the two trees, and decides what to keep, replace, remove or add |
//! | `patches.rs` | turns each such decision into changes to the text |
//! | `flow.rs` | writes a value on one line |
//! | `identical.rs` | tells whether a value has changed |
//! | `new_plan.rs` | writes a new plan, and adds groups to an existing one |

mod edits;
mod flow;
mod identical;
mod new_plan;
mod patches;
mod rewrite;
mod spans;
mod tokens;

pub(crate) use self::edits::{Editor, Step};
pub(crate) use self::flow::flow;
pub(super) use self::new_plan::{plan_text, with_groups, yaml_groups};

#[cfg(test)]
mod tests;
