//! What is mutated in JavaScript and TypeScript, and how their switches are spelled.

use tree_sitter::Node;

use super::edit::{Edit, successor};
use super::walk::{DEEPEST_NODE, Place, Rules};

const SWITCH: &str = "globalThis._holdout_?.";

const OPERATORS: [(&str, &str); 20] = [
    ("<", "<="),
    ("<=", "<"),
    (">", ">="),
    (">=", ">"),
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("+", "-"),
    ("-", "+"),
    ("*", "/"),
    ("/", "*"),
    ("%", "*"),
    ("&&", "||"),
    ("||", "&&"),
    ("??", "&&"),
    ("+=", "-="),
    ("-=", "+="),
    ("++", "--"),
    ("--", "++"),
];

/// Where the language or a compiler wants a literal, and not an expression.
const STATIC_NODES: [&str; 14] = [
    "ambient_declaration",
    "decorator",
    "enum_declaration",
    "export_clause",
    "implements_clause",
    "import_attribute",
    "import_statement",
    "interface_declaration",
    "namespace_export",
    "template_string",
    "type_alias_declaration",
    "type_arguments",
    "type_parameters",
    "type_query",
];

pub(super) struct JavaScript;

impl Rules for JavaScript {
    const FUNCTIONS: &[&str] = &[
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    ];

    /// A file's own `globalThis` would hide the switch, and has no value yet when the first sites ask for it.
    fn can_hold_switches(code: &str) -> bool {
        let mut declarations = ["var globalThis", "let globalThis", "const globalThis"].into_iter();
        !declarations.any(|words| {
            code.split(words)
                .skip(1)
                .any(|rest| rest.trim_start().starts_with(['=', ';', ',']))
        })
    }

    fn is_left_alone(place: &Place) -> bool {
        let kind = place.kind();
        STATIC_NODES.contains(&kind)
            || ["_type", "_annotation", "_signature"]
                .iter()
                .any(|ending| kind.ends_with(ending))
            || matches!(place.field, "key" | "property" | "source")
            || (place.field == "name" && place.parent_kind() != "variable_declarator")
            || (kind == "as_expression"
                && last_child(place.node).is_some_and(|last| last.kind() == "const"))
            || (kind == "call_expression" && is_module_plumbing(place))
            || is_misread(place.node)
    }

    fn edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
        if is_statement(place) {
            return if is_deletable(place) {
                vec![Edit::new(place.node, "")]
            } else {
                Vec::new()
            };
        }
        let mut edits = expression_edits(place);
        edits.extend(
            forced_values(place)
                .iter()
                .map(|value| Edit::new(place.node, *value)),
        );
        if !edits.is_empty() && (would_join_what_follows(place) || starts_exported_value(place)) {
            edits.clear();
        }
        edits
    }

    fn switches(
        place: &Place,
        alternatives: &[(usize, String)],
        follows_switch: bool,
    ) -> (String, &'static str) {
        if is_statement(place) {
            // The braces keep a later `else` with its own `if`.
            return (
                alternatives
                    .iter()
                    .map(|(number, _)| format!("{{if (!{SWITCH}({number})) "))
                    .collect(),
                "}",
            );
        }
        // After a line without a semicolon, a statement that starts with a parenthesis would be read as a call.
        let starts_statement =
            starting_here(place).any(|outer| outer.kind() == "expression_statement");
        let guard = if starts_statement && !follows_switch {
            " void 0, "
        } else {
            ""
        };
        let choice =
            |(number, mutated): &(usize, String)| format!("{SWITCH}({number}) ? ({mutated}) : ");
        (
            format!(
                "{guard}({}(",
                alternatives.iter().map(choice).collect::<String>()
            ),
            "))",
        )
    }

    fn marker(number: usize) -> String {
        format!("\n;{SWITCH}({number});\n")
    }
}

/// A file is compiled once with all its mutants, and many of them have the wrong type.
pub(super) fn switch_off_type_checks(text: &mut String) {
    let after_shebang = if text.starts_with("#!") {
        text.find('\n').map_or(0, |end| end + 1)
    } else {
        0
    };
    text.insert_str(after_shebang, "// @ts-nocheck\n");
}

fn last_child(node: Node) -> Option<Node> {
    node.child(node.child_count().checked_sub(1)?)
}

/// The nodes around this one that start where it does.
fn starting_here<'walk, 'tree>(
    place: &'walk Place<'_, 'tree>,
) -> impl Iterator<Item = &'walk Place<'walk, 'tree>> {
    place
        .ancestors()
        .take_while(|outer| outer.node.start_byte() == place.node.start_byte())
}

/// Bundlers find imports, and Node finds the names that a CommonJS file exports, by the exact form of these calls.
fn is_module_plumbing(call: &Place) -> bool {
    let arguments = call
        .field_text("arguments")
        .trim_start_matches(['(', ' ', '\r', '\n']);
    match call.field_text("function") {
        "import" | "require" | "require.resolve" => true,
        "Object.defineProperty" => {
            arguments.starts_with("exports") || arguments.starts_with("module.exports")
        }
        callee => callee.starts_with("Object.keys(") && arguments.contains("__esModule"),
    }
}

/// Node stops looking for names in `module.exports = { … }` at a value that starts with a parenthesis.
fn starts_exported_value(place: &Place) -> bool {
    let value = starting_here(place).last().unwrap_or(place);
    let assignment = value.ancestors().nth(2);
    value.parent_kind() == "pair"
        && assignment.is_some_and(|outer| outer.field_text("left") == "module.exports")
}

/// The parser can take `a && b!.c` for `(a && b)!.c`, `a || b as T && c` for `((a || b) as T) && c`, and `f<T>(x)` for
/// two comparisons. Parentheses around such a part would make it so.
fn is_misread(node: Node) -> bool {
    let mut left_edge = std::iter::successors(Some(node), |node| node.child(0)).take(DEEPEST_NODE);
    node.kind().ends_with("_expression") && left_edge.any(has_misread_operand)
}

fn has_misread_operand(outer: Node) -> bool {
    let Some(first) = outer.child(0) else {
        return false;
    };
    let is_operation = |node: Node| {
        matches!(
            node.kind(),
            "binary_expression" | "unary_expression" | "update_expression"
        )
    };
    let is_cast = |node: &Node| matches!(node.kind(), "as_expression" | "satisfies_expression");
    match outer.kind() {
        "call_expression"
        | "instantiation_expression"
        | "member_expression"
        | "non_null_expression"
        | "subscript_expression" => is_operation(first),
        "binary_expression" if is_cast(&first) => {
            std::iter::successors(Some(first), |node| node.child(0))
                .find(|node| !is_cast(node))
                .is_some_and(is_operation)
        }
        "binary_expression" => has_operator(first, "<") && has_operator(outer, ">"),
        _ => false,
    }
}

fn has_operator(node: Node, operator: &str) -> bool {
    node.child_by_field_name("operator")
        .is_some_and(|token| token.kind() == operator)
}

/// A line can end in `a++` before one that starts with a bracket. After a parenthesis, it would go on instead.
fn would_join_what_follows(place: &Place) -> bool {
    let mut rest = place.code[place.range().end..].trim_start();
    while let Some(closing) = [("//", "\n"), ("/*", "*/")]
        .iter()
        .find(|(start, _)| rest.starts_with(start))
    {
        rest = rest[2..]
            .split_once(closing.1)
            .map_or("", |(_, after)| after.trim_start());
    }
    rest.starts_with(['(', '[', '`'])
}

fn is_statement(place: &Place) -> bool {
    place.kind().ends_with("_statement")
}

fn is_deletable(place: &Place) -> bool {
    let is_simple = match place.kind() {
        "break_statement" | "continue_statement" | "return_statement" | "throw_statement" => true,
        "expression_statement" => {
            place
                .node
                .named_child(0)
                .is_some_and(|inner| match inner.kind() {
                    // TypeScript sets up fields after `super()`, and looks for it only among a constructor's own statements.
                    "call_expression" => inner
                        .child(0)
                        .is_some_and(|callee| callee.kind() != "super"),
                    "unary_expression" => place.text().starts_with("delete"),
                    "assignment_expression"
                    | "augmented_assignment_expression"
                    | "await_expression"
                    | "update_expression" => true,
                    _ => false,
                })
        }
        _ => false,
    };
    is_simple && place.is_in_function && !matches!(place.field, "initializer" | "condition")
}

fn expression_edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
    let replacement = match place.kind() {
        "binary_expression" | "augmented_assignment_expression" | "update_expression" => {
            return operator_edits(place);
        }
        "unary_expression" => return place.swapped_operators(&[("!", ""), ("-", "")]),
        "true" => Some("false".to_owned()),
        "false" => Some("true".to_owned()),
        "number"
            if place
                .parent
                .is_some_and(|outer| outer.field_text("operator") == "void") =>
        {
            None
        }
        "number" => successor(place.text()),
        "string" if is_mutable_string(place) => Some(
            if place.text().len() == 2 {
                "\"mutant\""
            } else {
                "\"\""
            }
            .to_owned(),
        ),
        _ => None,
    };
    replacement
        .map(|text| Edit::new(place.node, text))
        .into_iter()
        .collect()
}

fn operator_edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
    let mut edits = place.swapped_operators(&OPERATORS);
    // `??` cannot stand beside `&&`, so a chain of them is mutated only at its start.
    if place
        .node
        .named_children(&mut place.node.walk())
        .any(|operand| has_operator(operand, "??"))
    {
        edits.clear();
    }
    // In `a+-b` and `a*/b/`, the new operator would melt into the next token.
    for edit in edits
        .iter_mut()
        .filter(|_| place.kind() == "binary_expression")
    {
        if place.code[edit.replaced.end_byte()..].starts_with(['+', '-', '/']) {
            edit.text.push(' ');
        }
        if place.code[..edit.replaced.start_byte()].ends_with(['+', '-', '/']) {
            edit.text.insert(0, ' ');
        }
    }
    edits
}

fn is_mutable_string(place: &Place) -> bool {
    let is_export_name = place
        .parent
        .is_some_and(|outer| outer.field_text("object").ends_with("exports"));
    place.is_in_function
        && !is_export_name
        && !matches!(
            place.parent_kind(),
            "expression_statement" | "jsx_attribute"
        )
        && !place
            .ancestors()
            .any(|outer| outer.kind() == "throw_statement")
}

fn forced_values(place: &Place) -> &'static [&'static str] {
    // The parentheses of `if (…)` are the condition's node, but have to stay outermost.
    let holder = match place.parent {
        Some(outer) if outer.kind() == "parenthesized_expression" => outer,
        _ if place.kind() == "parenthesized_expression" => return &[],
        _ => place,
    };
    match (holder.parent_kind(), holder.field) {
        ("if_statement" | "ternary_expression", "condition") => &["true", "false"],
        ("do_statement" | "for_statement" | "while_statement", "condition") => &["false"],
        _ => &[],
    }
}
