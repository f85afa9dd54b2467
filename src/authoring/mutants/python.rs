//! What is mutated in Python, and how its switches are spelled.

use super::edit::{Edit, successor};
use super::walk::{Place, Rules};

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

    /// Python ends a line at a lone carriage return, and the parser does not.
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
            "call" => {
                matches!(
                    place.field_text("function"),
                    "__import__" | "import_module" | "importlib.import_module"
                )
            }
            // An imported file never runs its main block.
            "if_statement" => {
                matches!(
                    place.field_text("condition"),
                    "__name__ == '__main__'" | "__name__ == \"__main__\""
                ) && place.field_text("alternative").is_empty()
            }
            _ => false,
        }
    }

    fn edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
        if is_statement(place) {
            return statement_edits(place);
        }
        let mut edits = expression_edits(place);
        edits.extend(
            forced_values(place)
                .iter()
                .map(|value| Edit::new(place.node, *value)),
        );
        if !edits.is_empty() && is_misread(place) {
            edits.clear();
        }
        edits
    }

    fn switches(
        place: &Place,
        alternatives: &[(usize, String)],
        _: bool,
    ) -> (String, &'static str) {
        if !is_statement(place) {
            let choice = |(number, mutated): &(usize, String)| {
                format!("({mutated}) if _holdout_({number}) else ")
            };
            return (
                format!("({}(", alternatives.iter().map(choice).collect::<String>()),
                "))",
            );
        }
        // A deletion comes last, so it takes the place of the `else`.
        let mut opening = String::new();
        for (number, mutated) in alternatives {
            let keyword = if opening.is_empty() { "if" } else { "elif" };
            if mutated.is_empty() {
                return (format!("{opening}{keyword} not _holdout_({number}): "), "");
            }
            opening += &format!(
                "{keyword} _holdout_({number}): {mutated}\n{}",
                line_before(place)
            );
        }
        (opening + "else: ", "")
    }

    fn marker(number: usize) -> String {
        format!("\n_holdout_({number})\n")
    }
}

fn is_statement(place: &Place) -> bool {
    place.kind().ends_with("_statement")
}

fn statement_edits<'tree>(place: &Place<'_, 'tree>) -> Vec<Edit<'tree>> {
    let mut edits = Vec::new();
    let is_deletable = match (place.kind(), place.node.named_child(0)) {
        ("expression_statement", Some(inner)) => match inner.kind() {
            "augmented_assignment" => {
                if let Some(operator) = inner.child_by_field_name("operator") {
                    let swap = OPERATORS.iter().find(|(from, _)| *from == operator.kind());
                    edits.extend(swap.map(|(_, to)| Edit::new(operator, *to)));
                }
                true
            }
            "assignment" => inner.child_by_field_name("right").is_some(),
            kind => matches!(kind, "call" | "await"),
        },
        ("break_statement" | "continue_statement" | "delete_statement" | "raise_statement", _) => {
            true
        }
        ("return_statement", _) => !is_needless_return(place),
        _ => false,
    };
    if is_deletable && place.is_in_function {
        edits.push(Edit::new(place.node, ""));
    }
    if !edits.is_empty() && !is_alone_on_its_line(place) {
        edits.clear();
    }
    edits
}

/// No test could notice the loss of a function's closing `return None`.
fn is_needless_return(place: &Place) -> bool {
    matches!(place.text(), "return" | "return None")
        && place
            .parent
            .is_some_and(|block| block.parent_kind() == "function_definition")
}

/// Only there can an `if` be put before a statement, and cover nothing else.
fn is_alone_on_its_line(place: &Place) -> bool {
    let (range, indentation) = (place.range(), line_before(place));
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
    replacement
        .map(|text| Edit::new(place.node, text))
        .into_iter()
        .collect()
}

fn other_string(place: &Place) -> Option<String> {
    let is_prose = is_docstring(place)
        || place
            .ancestors()
            .any(|outer| outer.kind() == "raise_statement");
    let prefix = place.text().split(['"', '\'']).next()?.to_ascii_lowercase();
    if !place.is_in_function || is_prose || place.field == "key" || prefix.contains(['f', 't']) {
        return None;
    }
    let is_empty = matches!(
        &place.text()[prefix.len()..],
        "''" | "\"\"" | "''''''" | "\"\"\"\"\"\""
    );
    Some(format!(
        "{}\"{}\"",
        if prefix.contains('b') { "b" } else { "" },
        if is_empty { "mutant" } else { "" }
    ))
}

fn is_docstring(place: &Place) -> bool {
    let holder = place
        .ancestors()
        .find(|outer| outer.kind() != "parenthesized_expression");
    holder.is_some_and(|holder| holder.kind() == "expression_statement")
}

fn forced_values(place: &Place) -> &'static [&'static str] {
    match (place.parent_kind(), place.field) {
        ("if_statement" | "elif_clause", "condition") => &["True", "False"],
        ("while_statement", "condition") => &["False"],
        ("conditional_expression", _) if is_after_if(place) => &["True", "False"],
        _ => &[],
    }
}

fn is_after_if(place: &Place) -> bool {
    let mut earlier = std::iter::successors(place.node.prev_sibling(), |node| node.prev_sibling());
    earlier
        .find(|node| !node.is_extra())
        .is_some_and(|node| node.kind() == "if")
}

/// The parser can bind the star of `*a + b`, or the `as` of `with a or b as c`, to one operand alone.
fn is_misread(place: &Place) -> bool {
    let mut right_edge = std::iter::successors(Some(place.node), |node| {
        node.child(node.child_count().checked_sub(1)?)
    });
    place.text().starts_with('*') || right_edge.any(|node| node.kind() == "as_pattern")
}
