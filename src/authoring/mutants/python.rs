//! What is mutated in Python, and how its switches are spelled.

use tree_sitter::Node;

use super::edit::{Edit, successor};
use super::place::{Place, last_child};
use super::rules::{Alternative, Rules, Site, Wrapper};

/// Each operator, with the one that a mutant has in its place.
const OPERATORS: [(&str, &str); 20] = [
    ("<", "<="),
    ("<=", "<"),
    (">", ">="),
    (">=", ">"),
    ("==", "!="),
    ("!=", "=="),
    ("is", "is not"),
    ("is not", "is"),
    ("in", "not in"),
    ("not in", "in"),
    ("+", "-"),
    ("-", "+"),
    ("*", "/"),
    ("/", "*"),
    ("//", "*"),
    ("%", "*"),
    ("and", "or"),
    ("or", "and"),
    ("+=", "-="),
    ("-=", "+="),
];

pub(super) struct Python;

impl Rules for Python {
    const FUNCTIONS: &[&str] = &["function_definition", "lambda"];

    /// Refuses a lone carriage return, because Python ends a line there and the parser does not.
    fn can_hold_switches(code: &str) -> bool {
        code.split('\r').skip(1).all(|rest| rest.starts_with('\n'))
    }

    fn is_left_alone(place: &Place) -> bool {
        match place.kind() {
            "case_pattern"
            | "concatenated_string"
            | "decorator"
            | "exec_statement"
            | "interpolation"
            | "print_statement"
            | "type"
            | "type_alias_statement"
            | "type_parameter" => true,
            "call" => is_dynamic_import(place),
            // An imported file never runs its main block.
            "if_statement" => is_main_block(place),
            _ => false,
        }
    }

    fn edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
        if place.is_statement() {
            return statement_edits(place);
        }
        let mut edits = expression_edits(place);
        for value in forced_values(place) {
            edits.push(place.replaced_by(*value));
        }
        if !edits.is_empty() && is_misread(place) {
            edits.clear();
        }
        edits
    }

    fn wrapper(site: &Site) -> Wrapper {
        if site.place.is_statement() {
            return Wrapper {
                opening: statement_opening(site),
                closing: "",
            };
        }
        let mut choices = String::new();
        for Alternative { number, text } in &site.alternatives {
            choices += &format!("({text}) if _holdout_({number}) else ");
        }
        Wrapper {
            opening: format!("({choices}("),
            closing: "))",
        }
    }

    fn marker(number: usize) -> String {
        format!("\n_holdout_({number})\n")
    }
}

/// Writes an `if` with a branch for each alternative. The original statement is its last branch.
fn statement_opening(site: &Site) -> String {
    let mut opening = String::new();
    for Alternative { number, text } in &site.alternatives {
        let keyword = if opening.is_empty() { "if" } else { "elif" };
        // A deletion is always the last alternative, so it takes the place of the `else`.
        if text.is_empty() {
            return format!("{opening}{keyword} not _holdout_({number}): ");
        }
        let indentation = line_before(site.place);
        opening += &format!("{keyword} _holdout_({number}): {text}\n{indentation}");
    }
    opening + "else: "
}

fn is_dynamic_import(call: &Place) -> bool {
    matches!(
        call.field_text("function"),
        "__import__" | "import_module" | "importlib.import_module"
    )
}

/// Recognises `if __name__ == "__main__":` with no other branch.
fn is_main_block(statement: &Place) -> bool {
    let condition = statement.field_text("condition");
    matches!(
        condition,
        "__name__ == '__main__'" | "__name__ == \"__main__\""
    ) && statement.field_text("alternative").is_empty()
}

fn statement_edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
    let mut edits = Vec::new();
    if let Some(swap) = swapped_assignment(place) {
        edits.push(swap);
    }
    if place.is_in_function && is_deletable(place) {
        edits.push(place.replaced_by(""));
    }
    if !edits.is_empty() && !is_alone_on_its_line(place) {
        edits.clear();
    }
    edits
}

/// Swaps the operator of a statement such as `a += b`.
fn swapped_assignment<'tree>(place: &Place<'_, 'tree>) -> Option<Edit<'tree>> {
    let expression = expression_in(place)?;
    if expression.kind() != "augmented_assignment" {
        return None;
    }
    Edit::swap(expression.child_by_field_name("operator")?, &OPERATORS)
}

fn is_deletable(statement: &Place) -> bool {
    match statement.kind() {
        "break_statement" | "continue_statement" | "delete_statement" | "raise_statement" => true,
        "return_statement" => !is_needless_return(statement),
        _ => expression_in(statement).is_some_and(has_effect),
    }
}

/// Gives the expression of a statement that is only an expression or an assignment.
fn expression_in<'tree>(statement: &Place<'_, 'tree>) -> Option<Node<'tree>> {
    if statement.kind() != "expression_statement" {
        return None;
    }
    statement.node.named_child(0)
}

fn has_effect(expression: Node) -> bool {
    match expression.kind() {
        "augmented_assignment" | "call" | "await" => true,
        // Without a right side, it is only an annotation.
        "assignment" => expression.child_by_field_name("right").is_some(),
        _ => false,
    }
}

/// Recognises a function's closing `return None`, whose loss no test could notice.
fn is_needless_return(place: &Place) -> bool {
    matches!(place.text(), "return" | "return None")
        && place
            .parent
            .is_some_and(|block| block.parent_kind() == "function_definition")
}

/// Tells whether a statement has its line to itself. Only then can an `if` be put before it that
/// covers nothing else.
fn is_alone_on_its_line(place: &Place) -> bool {
    let range = place.range();
    let indentation = line_before(place);
    let earlier_lines =
        place.code[..range.start - indentation.len()].trim_end_matches(['\r', '\n']);
    let next = place.code[range.end..]
        .trim_start_matches([' ', '\t'])
        .chars()
        .next();
    indentation.trim().is_empty()
        && !earlier_lines.ends_with('\\')
        && matches!(next, None | Some('\r' | '\n' | '#'))
}

/// Gives the text between the start of the node's line and the node.
fn line_before<'tree>(place: &Place<'_, 'tree>) -> &'tree str {
    place.code[..place.node.start_byte()]
        .rsplit('\n')
        .next()
        .unwrap_or_default()
}

fn expression_edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
    let replacement = match place.kind() {
        "binary_operator" | "boolean_operator" | "comparison_operator" => {
            return place.swapped_operators(&OPERATORS);
        }
        "not_operator" | "unary_operator" => {
            return place.swapped_operators(&[("not", ""), ("-", "")]);
        }
        "true" => Some("False".to_owned()),
        "false" => Some("True".to_owned()),
        "integer" | "float" => successor(place.text()),
        "string" => other_string(place),
        _ => None,
    };
    match replacement {
        Some(text) => vec![place.replaced_by(text)],
        None => Vec::new(),
    }
}

/// Gives an empty string literal for one that has text, and one with text for an empty one.
fn other_string(place: &Place) -> Option<String> {
    let is_prose = is_docstring(place) || place.is_inside("raise_statement");
    let prefix = place.text().split(['"', '\'']).next()?.to_ascii_lowercase();
    let is_template = prefix.contains(['f', 't']);
    if !place.is_in_function || is_prose || place.field == "key" || is_template {
        return None;
    }
    let quoted_text = &place.text()[prefix.len()..];
    let is_empty = matches!(quoted_text, "''" | "\"\"" | "''''''" | "\"\"\"\"\"\"");
    let new_prefix = if prefix.contains('b') { "b" } else { "" };
    let new_text = if is_empty { "mutant" } else { "" };
    Some(format!("{new_prefix}\"{new_text}\""))
}

fn is_docstring(place: &Place) -> bool {
    let holder = place
        .ancestors()
        .find(|outer| outer.kind() != "parenthesized_expression");
    holder.is_some_and(|holder| holder.kind() == "expression_statement")
}

/// Gives the constants that mutants put in place of a condition. Other nodes get none.
fn forced_values(place: &Place) -> &'static [&'static str] {
    match (place.parent_kind(), place.field) {
        ("if_statement" | "elif_clause", "condition") => &["True", "False"],
        ("while_statement", "condition") => &["False"],
        ("conditional_expression", _) if is_after_if(place) => &["True", "False"],
        _ => &[],
    }
}

/// Tells whether the node is the `b` of `a if b else c`, for which the grammar has no field name.
fn is_after_if(place: &Place) -> bool {
    let mut earlier = std::iter::successors(place.node.prev_sibling(), |node| node.prev_sibling());
    earlier
        .find(|node| !node.is_extra())
        .is_some_and(|node| node.kind() == "if")
}

/// Tells whether the parser may have got the node's bounds wrong. It can bind the star of `*a + b`,
/// or the `as` of `with a or b as c`, to one operand alone.
fn is_misread(place: &Place) -> bool {
    let mut right_edge = std::iter::successors(Some(place.node), |node| last_child(*node));
    place.text().starts_with('*') || right_edge.any(|node| node.kind() == "as_pattern")
}
