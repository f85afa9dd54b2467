//! The view for people, as lines for a terminal or a job's log.
//!
//! Foreign text never starts a line, as GitHub's runner would obey a `::command` there.

use holdout_protocol::text::{ForeignText, defuse, one_line};

use super::failure::FailureView;
use super::judged;
use super::view::PublicView;
use crate::cases::CaseId;

/// The verdict comes last, where the eye is when the output stops.
pub fn render(view: &PublicView, in_colour: bool) -> String {
    let mut lines = Vec::new();
    lines.extend(view.logs.iter().map(|(title, text)| block(title, text)));
    lines.extend(view.failures.iter().map(failure));
    for row in &view.judged {
        lines.extend(
            row.findings
                .iter()
                .map(|finding| block(&finding.title(&row.name), &finding.body())),
        );
    }
    lines.extend(
        view.omitted_failures(view.failures.len())
            .map(|sentence| sentence + "\n"),
    );
    let first = view
        .failures
        .iter()
        .find_map(|failure| Some((&failure.case, failure.reproduction.as_ref()?)));
    if let Some((case, reproduction)) = first {
        let remark = reproduction
            .remark
            .map(|remark| format!("{remark}\n"))
            .unwrap_or_default();
        lines.push(format!(
            "To run only {case}, at the top of your checkout:\n  {}\n{remark}",
            reproduction.command
        ));
    }
    let rows = view.rows();
    let width = rows
        .iter()
        .map(|row| row.name.chars().count())
        .max()
        .unwrap_or(0);
    for row in &rows {
        let mark = if row.counts.passed == row.counts.planned {
            "ok  "
        } else if row.pending {
            "todo"
        } else {
            "FAIL"
        };
        let passed = format!("{}/{}", row.counts.passed, row.counts.planned);
        lines.push(
            format!("{mark} {:<width$} {passed:>9}  {}", row.name, row.remarks)
                .trim_end()
                .to_owned(),
        );
    }
    lines.extend(view.judged.first().map(|_| judged::CAVEAT.to_owned()));
    lines.extend(view.judged.iter().map(|row| {
        format!(
            "  {:<10} {} ({})",
            judged::word(&row.result),
            row.name,
            row.summary()
        )
    }));
    lines.extend(
        view.runtime
            .iter()
            .map(|runtime| format!("Runtime: {runtime}")),
    );
    lines.extend(view.notes.iter().map(|note| format!("Note: {note}")));
    let before = lines
        .iter()
        .map(|line| defuse(line) + "\n")
        .collect::<String>();

    let mut lines = vec![format!(
        ": {}, in {:.1} s",
        view.counts_in_words(),
        view.elapsed.as_secs_f64()
    )];
    lines.extend(
        view.problem
            .iter()
            .map(|problem| format!("Cause: {}", problem.cause)),
    );
    lines.extend(
        view.base
            .iter()
            .map(|base| format!("Base: {}", base.sentence())),
    );
    lines.push(
        view.problem
            .as_ref()
            .map_or(view.limits().to_owned(), |problem| {
                format!("Next: {}", problem.advice)
            }),
    );
    lines.extend(
        view.approval_offer
            .iter()
            .map(|offer| format!("{}\n  {}", offer.introduction, offer.command)),
    );
    let colour = [32, 31, 33][usize::from(view.verdict.exit_code())];
    let name = view.verdict.name();
    let verdict = if in_colour {
        format!("\x1b[1;{colour}m{name}\x1b[0m")
    } else {
        name.to_owned()
    };
    format!("{before}{verdict}{}\n", defuse(&lines.join("\n")))
}

/// `rerun` may give a command for each.
pub fn render_hidden(failures: &[FailureView], rerun: impl Fn(CaseId) -> Option<String>) -> String {
    let told = |hidden: &FailureView| {
        let rerun = rerun(hidden.id)
            .map(|command| format!("  Rerun it: {}\n", one_line(&command)))
            .unwrap_or_default();
        defuse(&format!(
            "Hidden: {}{rerun}\n",
            failure(hidden).trim_start_matches("- ")
        ))
    };
    failures.iter().map(told).collect()
}

pub fn render_blocks(blocks: &[(String, String)]) -> String {
    blocks
        .iter()
        .map(|(title, text)| defuse(&block(title, text)) + "\n")
        .collect()
}

fn failure(failure: &FailureView) -> String {
    block(&failure.title(), &failure.body(2 * ForeignText::LIMIT))
}

pub fn block(title: &str, text: &str) -> String {
    text.lines().fold(format!("- {title}\n"), |block, line| {
        format!("{block}  | {line}\n")
    })
}
