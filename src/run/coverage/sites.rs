//! Finds the places in a source file at which a probe can go, without changing what the code does.

use std::ops::{Range, RangeInclusive};

use tree_sitter::Node;

use crate::authoring::mutants::Grammar;

const PYTHON_STATEMENTS: [&str; 10] = [
    "assert_statement",
    "break_statement",
    "continue_statement",
    "delete_statement",
    "expression_statement",
    "import_from_statement",
    "import_statement",
    "pass_statement",
    "raise_statement",
    "return_statement",
];

const JAVASCRIPT_STATEMENTS: [&str; 14] = [
    "break_statement",
    "continue_statement",
    "do_statement",
    "expression_statement",
    "for_in_statement",
    "for_statement",
    "if_statement",
    "lexical_declaration",
    "return_statement",
    "switch_statement",
    "throw_statement",
    "try_statement",
    "variable_declaration",
    "while_statement",
];

/// A statement or an expression, and the text that joins a probe to it.
pub(super) struct Site {
    pub(super) bytes: Range<usize>,
    /// The lines that it covers, counted from 0.
    pub(super) lines: RangeInclusive<usize>,
    /// What goes before the probe, between the probe and the site, and after the site.
    pub(super) joints: [&'static str; 3],
}

/// Lists the sites, each before those within it. Gives `None` if the file does not parse.
pub(super) fn find(grammar: Grammar, source: &str) -> Option<Vec<Site>> {
    let tree = grammar.parse(source)?;
    let mut sites = Vec::new();
    let mut open = vec![tree.root_node()];
    while let Some(parent) = open.pop() {
        let mut cursor = parent.walk();
        for (position, node) in parent.children(&mut cursor).enumerate() {
            let field = parent
                .field_name_for_child(position as u32)
                .unwrap_or_default();
            let joints = match grammar {
                Grammar::Python => in_python(parent, field, node),
                _ => in_javascript(parent, field, node),
            };
            sites.extend(joints.map(|joints| Site {
                bytes: node.byte_range(),
                lines: node.start_position().row..=node.end_position().row,
                joints,
            }));
            // What TypeScript only declares never runs.
            if node.kind() != "ambient_declaration" {
                open.push(node);
            }
        }
    }
    sites.sort_by_key(|site| (site.bytes.start, usize::MAX - site.bytes.end));
    Some(sites)
}

fn in_python(parent: Node<'_>, field: &str, node: Node<'_>) -> Option<[&'static str; 3]> {
    match (parent.kind(), field) {
        ("if_statement" | "elif_clause" | "while_statement", "condition")
        | ("for_statement", "right") => Some(["(", ", (", "))[1]"]),
        _ if PYTHON_STATEMENTS.contains(&node.kind()) && !must_come_first(node) => {
            Some(["", "; ", ""])
        }
        _ => None,
    }
}

fn in_javascript(parent: Node<'_>, field: &str, node: Node<'_>) -> Option<[&'static str; 3]> {
    if (parent.kind(), field) == ("arrow_function", "body") && node.kind() != "statement_block" {
        return Some(["(", ", ", ")"]);
    }
    if !JAVASCRIPT_STATEMENTS.contains(&node.kind()) || must_come_first(node) {
        return None;
    }
    match (parent.kind(), field) {
        ("program" | "statement_block" | "switch_case" | "switch_default", _) => {
            Some(["", "; ", ""])
        }
        // A label has to stay with its loop.
        ("labeled_statement", _) => None,
        // A statement with no semicolon may end in a comment, which would swallow the brace.
        ("else_clause", _) | (_, "body" | "consequence") => Some(["{", "; ", "\n}"]),
        _ => None,
    }
}

/// Recognises a docstring, a directive such as `"use strict"`, and a call of `super`.
fn must_come_first(statement: Node<'_>) -> bool {
    let Some(first) = statement
        .child(0)
        .filter(|_| statement.kind() == "expression_statement")
    else {
        return false;
    };
    matches!(first.kind(), "string" | "concatenated_string" | "ellipsis")
        || (first.kind() == "call_expression"
            && first.child(0).is_some_and(|it| it.kind() == "super"))
}
