//! What is mutated in JavaScript and TypeScript, and how their switches are spelled.

use tree_sitter::Node;

use super::edit::{Edit, successor};
use super::place::{DEEPEST_NODE, Place, last_child};
use super::rules::{Alternative, Rules, Site, Wrapper};

const SWITCH: &str = "globalThis._holdout_?.";

/// Each operator, with the one that a mutant has in its place.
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

/// The kinds of node in which the language or a compiler wants a literal, and not an expression.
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

    /// Refuses a file that declares its own `globalThis`. That variable would hide the switch, and
    /// has no value yet when the first sites ask for it.
    fn can_hold_switches(code: &str) -> bool {
        for declaration in ["var globalThis", "let globalThis", "const globalThis"] {
            let mut after_each = code.split(declaration).skip(1);
            if after_each.any(|rest| rest.trim_start().starts_with(['=', ';', ','])) {
                return false;
            }
        }
        true
    }

    fn is_left_alone(place: &Place) -> bool {
        STATIC_NODES.contains(&place.kind())
            || is_type(place)
            || is_name(place)
            || is_const_assertion(place)
            || is_module_plumbing(place)
            || is_misread(place.node)
    }

    fn edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
        if place.is_statement() {
            return if is_deletable(place) {
                vec![place.replaced_by("")]
            } else {
                Vec::new()
            };
        }
        let mut edits = expression_edits(place);
        for value in forced_values(place) {
            edits.push(place.replaced_by(*value));
        }
        if !edits.is_empty() && (would_join_what_follows(place) || starts_exported_value(place)) {
            edits.clear();
        }
        edits
    }

    fn wrapper(site: &Site) -> Wrapper {
        if site.place.is_statement() {
            statement_wrapper(site)
        } else {
            expression_wrapper(site)
        }
    }

    fn marker(number: usize) -> String {
        format!("\n;{SWITCH}({number});\n")
    }
}

/// Tells TypeScript not to check the file. It is compiled once with all its mutants, and many of
/// them have the wrong type.
pub(crate) fn switch_off_type_checks(text: &mut String) {
    let after_shebang = if text.starts_with("#!") {
        text.find('\n').map_or(0, |end| end + 1)
    } else {
        0
    };
    text.insert_str(after_shebang, "// @ts-nocheck\n");
}

/// Puts a statement under an `if`, because its only mutant is its deletion.
fn statement_wrapper(site: &Site) -> Wrapper {
    // The braces keep a later `else` with its own `if`.
    let mut opening = String::new();
    for Alternative { number, .. } in &site.alternatives {
        opening += &format!("{{if (!{SWITCH}({number})) ");
    }
    Wrapper {
        opening,
        closing: "}",
    }
}

/// Makes an expression the last branch of a chain of `?:`, with a branch for each alternative.
fn expression_wrapper(site: &Site) -> Wrapper {
    // After a line without a semicolon, a statement that starts with a parenthesis would be read as
    // a call. `void 0` keeps the parenthesis from coming first.
    let starts_statement =
        starting_here(site.place).any(|outer| outer.kind() == "expression_statement");
    let guard = if starts_statement && !site.follows_switch {
        " void 0, "
    } else {
        ""
    };
    let mut choices = String::new();
    for Alternative { number, text } in &site.alternatives {
        choices += &format!("{SWITCH}({number}) ? ({text}) : ");
    }
    Wrapper {
        opening: format!("{guard}({choices}("),
        closing: "))",
    }
}

fn is_type(place: &Place) -> bool {
    let kind = place.kind();
    ["_type", "_annotation", "_signature"]
        .iter()
        .any(|ending| kind.ends_with(ending))
}

/// Tells whether the node names something, such as a property or a module. The left side of a
/// variable's declaration does not count, because a pattern there can hold default values.
fn is_name(place: &Place) -> bool {
    match place.field {
        "key" | "property" | "source" => true,
        "name" => place.parent_kind() != "variable_declarator",
        _ => false,
    }
}

/// Recognises `… as const`.
fn is_const_assertion(place: &Place) -> bool {
    place.kind() == "as_expression"
        && last_child(place.node).is_some_and(|last| last.kind() == "const")
}

/// Gives the nodes around this one that start where it does.
fn starting_here<'walk, 'tree>(
    place: &'walk Place<'_, 'tree>,
) -> impl Iterator<Item = &'walk Place<'walk, 'tree>> {
    place
        .ancestors()
        .take_while(|outer| outer.node.start_byte() == place.node.start_byte())
}

/// Recognises calls that must keep their exact form. Bundlers find imports by that form, and Node
/// finds the names that a CommonJS file exports.
fn is_module_plumbing(call: &Place) -> bool {
    if call.kind() != "call_expression" {
        return false;
    }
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

/// Tells whether the node starts a value in `module.exports = { … }`. Node stops looking for names
/// there at a value that starts with a parenthesis.
fn starts_exported_value(place: &Place) -> bool {
    let value = starting_here(place).last().unwrap_or(place);
    let assignment = value.ancestors().nth(2);
    value.parent_kind() == "pair"
        && assignment.is_some_and(|outer| outer.field_text("left") == "module.exports")
}

/// Tells whether the parser may have grouped an expression wrongly. It can take `a && b!.c` for `(a
/// && b)!.c`, `a || b as T && c` for `((a || b) as T) && c`, and `f<T>(x)` for two comparisons. A
/// switch's parentheses around such a part would make the wrong reading true.
fn is_misread(node: Node) -> bool {
    let mut left_edge = std::iter::successors(Some(node), |node| node.child(0)).take(DEEPEST_NODE);
    node.kind().ends_with("_expression") && left_edge.any(has_misread_operand)
}

fn has_misread_operand(outer: Node) -> bool {
    let Some(first) = outer.child(0) else {
        return false;
    };
    match outer.kind() {
        "call_expression"
        | "instantiation_expression"
        | "member_expression"
        | "non_null_expression"
        | "subscript_expression" => is_operation(first),
        "binary_expression" if is_cast(first) => without_casts(first).is_some_and(is_operation),
        "binary_expression" => has_operator(first, "<") && has_operator(outer, ">"),
        _ => false,
    }
}

fn is_operation(node: Node) -> bool {
    matches!(
        node.kind(),
        "binary_expression" | "unary_expression" | "update_expression"
    )
}

fn is_cast(node: Node) -> bool {
    matches!(node.kind(), "as_expression" | "satisfies_expression")
}

/// Gives the `a` of `a as T as U`.
fn without_casts(mut node: Node) -> Option<Node> {
    while is_cast(node) {
        node = node.child(0)?;
    }
    Some(node)
}

fn has_operator(node: Node, operator: &str) -> bool {
    node.child_by_field_name("operator")
        .is_some_and(|token| token.kind() == operator)
}

/// Tells whether a closing parenthesis after the node would join it to the next statement. A line
/// can end in `a++` before one that starts with a bracket, but `(a++)` would go on into that line.
fn would_join_what_follows(place: &Place) -> bool {
    let rest = skip_comments(&place.code[place.range().end..]);
    rest.starts_with(['(', '[', '`'])
}

/// Gives `code` without the white space and the comments at its start.
fn skip_comments(mut code: &str) -> &str {
    loop {
        code = code.trim_start();
        let around_end = if let Some(comment) = code.strip_prefix("//") {
            comment.split_once('\n')
        } else if let Some(comment) = code.strip_prefix("/*") {
            comment.split_once("*/")
        } else {
            return code;
        };
        code = around_end.map_or("", |(_, after)| after);
    }
}

fn is_deletable(place: &Place) -> bool {
    let is_simple = match place.kind() {
        "break_statement" | "continue_statement" | "return_statement" | "throw_statement" => true,
        "expression_statement" => has_deletable_effect(place),
        _ => false,
    };
    let is_in_loop_header = matches!(place.field, "initializer" | "condition");
    is_simple && place.is_in_function && !is_in_loop_header
}

fn has_deletable_effect(statement: &Place) -> bool {
    let Some(expression) = statement.node.named_child(0) else {
        return false;
    };
    match expression.kind() {
        // TypeScript sets up fields after `super()`, and looks for that call only among a
        // constructor's own statements, so it cannot go under an `if`.
        "call_expression" => expression
            .child(0)
            .is_some_and(|callee| callee.kind() != "super"),
        "unary_expression" => statement.text().starts_with("delete"),
        "assignment_expression"
        | "augmented_assignment_expression"
        | "await_expression"
        | "update_expression" => true,
        _ => false,
    }
}

fn expression_edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
    let replacement = match place.kind() {
        "binary_expression" | "augmented_assignment_expression" | "update_expression" => {
            return operator_edits(place);
        }
        "unary_expression" => return place.swapped_operators(&[("!", ""), ("-", "")]),
        "true" => Some("false".to_owned()),
        "false" => Some("true".to_owned()),
        "number" if !is_operand_of_void(place) => successor(place.text()),
        "string" if is_mutable_string(place) => Some(other_string(place.text()).to_owned()),
        _ => None,
    };
    match replacement {
        Some(text) => vec![place.replaced_by(text)],
        None => Vec::new(),
    }
}

fn operator_edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
    // `??` cannot stand beside `&&`, so a chain of them is mutated only at its start.
    let continues_chain = place
        .node
        .named_children(&mut place.node.walk())
        .any(|operand| has_operator(operand, "??"));
    if continues_chain {
        return Vec::new();
    }
    let mut edits = place.swapped_operators(&OPERATORS);
    if place.kind() == "binary_expression" {
        for edit in &mut edits {
            pad_operator(edit, place.code);
        }
    }
    edits
}

/// Adds a space where the new operator would merge with a token beside it, as in `a+-b` or `a*/b/`.
fn pad_operator(edit: &mut Edit, code: &str) {
    if code[edit.replaced.end_byte()..].starts_with(['+', '-', '/']) {
        edit.text.push(' ');
    }
    if code[..edit.replaced.start_byte()].ends_with(['+', '-', '/']) {
        edit.text.insert(0, ' ');
    }
}

fn is_operand_of_void(place: &Place) -> bool {
    place
        .parent
        .is_some_and(|outer| outer.field_text("operator") == "void")
}

/// Gives an empty string literal for one that has text, and one with text for an empty one.
fn other_string(literal: &str) -> &'static str {
    let has_only_quotes = literal.len() == 2;
    if has_only_quotes {
        "\"mutant\""
    } else {
        "\"\""
    }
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
        && !place.is_inside("throw_statement")
}

/// Gives the constants that mutants put in place of a condition. Other nodes get none.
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
