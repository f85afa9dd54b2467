//! The view for people, as lines for a terminal or a job's log.
//!
//! Foreign text never starts a line, because GitHub's runner would obey a `::command` there.

use holdout_protocol::text::{ForeignText, defuse, one_line};

use super::failure::FailureView;
use super::view::PublicView;
use super::{judged, lines};
use crate::cases::CaseId;
use crate::changes::LineRange;

/// The ANSI colour of the verdict, for each exit code: green, red and yellow.
const COLOURS: [u8; 3] = [32, 31, 33];

/// Writes the details, then the tables, and the verdict last, where the eye is when the output
/// stops.
pub fn render(view: &PublicView, in_colour: bool) -> String {
    let mut text = String::new();
    for part in [
        details(view),
        group_table(view),
        tests_lines(view),
        change_lines(view),
        lines_not_run(view),
        judged_table(view),
        notes(view),
    ] {
        for line in part {
            text += &defuse(&line);
            text.push('\n');
        }
    }
    // The colour is the host's own escape sequence, so the verdict's name must not be defused.
    let name = view.verdict.name();
    if in_colour {
        let colour = COLOURS[usize::from(view.verdict.exit_code())];
        text += &format!("\x1b[1;{colour}m{name}\x1b[0m");
    } else {
        text += name;
    }
    text + &defuse(&after_verdict(view))
}

/// Writes hidden failures for the plan's owner. `rerun` may give the command that reruns a case.
pub fn render_hidden(failures: &[FailureView], rerun: impl Fn(CaseId) -> Option<String>) -> String {
    let mut text = String::new();
    for failure in failures {
        let mut told = format!(
            "Hidden: {}",
            failure_block(failure).trim_start_matches("- ")
        );
        if let Some(command) = failure.id.and_then(&rerun) {
            told += &format!("  Rerun it: {}\n", one_line(&command));
        }
        text += &defuse(&told);
        text.push('\n');
    }
    text
}

/// Writes titles and their texts as defused blocks, with an empty line after each.
pub fn render_blocks(blocks: &[(String, String)]) -> String {
    blocks
        .iter()
        .map(|(title, text)| defuse(&block(title, text)) + "\n")
        .collect()
}

/// Writes a title, and below it a text with a bar before each line. It does not defuse them.
pub fn block(title: &str, text: &str) -> String {
    let mut block = format!("- {title}\n");
    for line in text.lines() {
        block += &format!("  | {line}\n");
    }
    block
}

fn failure_block(failure: &FailureView) -> String {
    block(&failure.title(), &failure.body(2 * ForeignText::LIMIT))
}

/// Lists the paragraphs before the tables: logs, failures, objections, and how to run one failure.
fn details(view: &PublicView) -> Vec<String> {
    let mut paragraphs = Vec::new();
    for (title, text) in &view.logs {
        paragraphs.push(block(title, text));
    }
    for failure in &view.failures {
        paragraphs.push(failure_block(failure));
    }
    for row in &view.judged {
        for finding in &row.findings {
            paragraphs.push(block(&finding.title(&row.name), &finding.body()));
        }
    }
    if let Some(sentence) = view.omitted_failures(view.failures.len()) {
        paragraphs.push(sentence + "\n");
    }
    if let Some(first) = view.failures.iter().find_map(how_to_reproduce) {
        paragraphs.push(first);
    }
    paragraphs
}

fn how_to_reproduce(failure: &FailureView) -> Option<String> {
    let reproduction = failure.reproduction.as_ref()?;
    let mut text = format!(
        "To run only {}, at the top of your checkout:\n  {}\n",
        failure.case, reproduction.command
    );
    if let Some(remark) = reproduction.remark {
        text += &format!("{remark}\n");
    }
    Some(text)
}

fn group_table(view: &PublicView) -> Vec<String> {
    let rows = view.rows();
    let width = rows
        .iter()
        .map(|row| row.name.chars().count())
        .max()
        .unwrap_or(0);
    let mut lines = Vec::new();
    for row in &rows {
        let mark = if row.has_passed() {
            "ok  "
        } else if row.pending {
            "todo"
        } else {
            "FAIL"
        };
        let passed = format!("{}/{}", row.counts.passed, row.counts.planned);
        let line = format!("{mark} {:<width$} {passed:>9}  {}", row.name, row.remarks);
        lines.push(line.trim_end().to_owned());
    }
    lines
}

/// Says how the split tests were sorted, and why the others are not split.
fn tests_lines(view: &PublicView) -> Vec<String> {
    let Some(tests) = &view.tests else {
        return Vec::new();
    };
    let mut lines = vec![format!("Tests: {}", tests.counts_in_words())];
    lines.extend(tests.reason_lines().iter().map(|line| format!("  {line}")));
    lines
}

fn change_lines(view: &PublicView) -> Vec<String> {
    let blocks = view.changes.blocks().into_iter();
    blocks
        .map(|(title, lines)| block(&title, &lines).trim_end().to_owned())
        .collect()
}

fn lines_not_run(view: &PublicView) -> Vec<String> {
    let Some(changed) = &view.changed_lines else {
        return Vec::new();
    };
    let ranges = changed.ranges.iter().take(lines::LISTED_RANGES);
    let listed: Vec<_> = ranges.map(LineRange::in_words).collect();
    let title = format!("{} {}", changed.sentence(), lines::CAVEAT);
    vec![block(&title, &listed.join("\n")).trim_end().to_owned()]
}

fn judged_table(view: &PublicView) -> Vec<String> {
    if view.judged.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![judged::CAVEAT.to_owned()];
    for row in &view.judged {
        let result = judged::serialized_name(&row.result);
        lines.push(format!("  {result:<10} {} ({})", row.name, row.summary()));
    }
    lines
}

fn notes(view: &PublicView) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(runtime) = &view.container_runtime {
        lines.push(format!("Runtime: {runtime}"));
    }
    for note in &view.notes {
        lines.push(format!("Note: {note}"));
    }
    lines
}

/// Writes the rest of the verdict's line, and then the cause and what to do next. After a pass, it
/// says what the pass does not prove.
fn after_verdict(view: &PublicView) -> String {
    let seconds = view.elapsed.as_secs_f64();
    let mut text = format!(": {}, in {seconds:.1} s\n", view.counts_in_words());
    if let Some(problem) = &view.problem {
        text += &format!("Cause: {}\n", problem.cause);
    }
    if let Some(base) = &view.base {
        text += &format!("Base: {}\n", base.sentence());
    }
    match &view.problem {
        Some(problem) => text += &format!("Next: {}\n", problem.advice),
        None => text += &format!("{}\n", view.limits()),
    }
    if let Some(offer) = &view.offer {
        text += &format!("{}\n", offer.headline());
        for (title, lines) in offer.blocks() {
            text += &block(&title, &lines);
        }
        text += &format!("To give it, run again with:\n  {}\n", offer.flag());
        text += &format!("On GitHub, comment:\n  {}\n", offer.comment());
    }
    if let Some(offer) = &view.approval_offer {
        text += &format!("{}\n  {}\n", offer.introduction, offer.command);
    }
    text
}
