//! The job summary and the check run's text. Whatever the host did not write stands in a code span or a fence.

use std::fmt::Write as _;

use holdout_protocol::error::Blame;
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::{ForeignText, shortened};

use super::judged;
use super::view::PublicView;
use crate::plan::Mode;

/// At most `limit` bytes, for a limit of 32 KiB or more. Blocks are left out whole, so no fence is left open.
pub fn render(view: &PublicView, limit: usize) -> String {
    let (mut text, end) = (head(view), foot(view));
    // Room for the end, and for saying what was left out.
    let limit = limit.saturating_sub(end.len() + 200);
    let fits = |text: &String, block: &str| text.len() + block.len() <= limit;

    text += &table(view, limit / 4);
    text += &judged_part(view, limit / 8);
    for note in view.notes.iter().take(10) {
        text += &format!("Note: {}\n\n", prose(&shortened(note, 500)));
    }
    let piece = (limit / 16).min(2 * ForeignText::LIMIT);
    for (title, log) in &view.logs {
        let block = format!(
            "{}\n\n{}",
            prose(&shortened(title, 500)),
            fenced(&both_ends(log, 4 * piece))
        );
        text += if fits(&text, &block) { &block } else { "" };
    }
    let mut shown = 0;
    for failure in &view.failures {
        let command = failure.reproduction.as_ref().map(|reproduction| {
            let remark = reproduction
                .remark
                .map(|remark| format!("{remark}\n\n"))
                .unwrap_or_default();
            format!(
                "Run it at the top of your checkout:\n\n{}{remark}",
                fenced(&reproduction.command)
            )
        });
        let block = format!(
            "#### {}\n\n{}{}",
            span(&failure.title()),
            fenced(&failure.body(piece)),
            command.unwrap_or_default()
        );
        if fits(&text, &block) {
            text += &block;
            shown += 1;
        }
    }
    text += &view
        .omitted_failures(shown)
        .map(|sentence| sentence + "\n\n")
        .unwrap_or_default();
    text + &end
}

pub fn title(view: &PublicView) -> String {
    format!("{}: {}", view.verdict.name(), view.counts_in_words())
}

fn head(view: &PublicView) -> String {
    let mark = ["✅", "❌", "⚠️"][usize::from(view.verdict.exit_code())];
    let [completed, passed] = match view.counts {
        Some(counts) => [counts.completed, counts.passed].map(|count| count.to_string()),
        None => ["hidden"; 2].map(str::to_owned),
    };
    let mut text = format!("## {mark} holdout: {}\n\n", view.verdict.name());
    if view.mode == Mode::Oracle {
        let _ = write!(
            text,
            "| planned | completed | passed |\n|---:|---:|---:|\n| {} | {completed} | {passed} |\n\n",
            view.planned
        );
    }
    if let Some(problem) = &view.problem {
        let whose = match problem.reason.blame() {
            Blame::Candidate => "the pull request",
            Blame::Plan => "the plan or the workflow",
            Blame::Machine => "the machine",
        };
        let (cause, advice) = (
            prose(&shortened(&problem.cause, 2500)),
            prose(&shortened(&problem.advice, 1000)),
        );
        let _ = write!(
            text,
            "**Cause** (in {whose}): {cause}\n\n**Next:** {advice}\n\n"
        );
    }
    if let Some(offer) = &view.approval_offer {
        let _ = write!(text, "{}\n\n{}", offer.introduction, fenced(&offer.command));
    }
    text + &view
        .base
        .as_ref()
        .map(|base| format!("**Base:** {}\n\n", base.sentence()))
        .unwrap_or_default()
}

fn table(view: &PublicView, limit: usize) -> String {
    let mut rows = view.rows();
    if rows.is_empty() {
        return String::new();
    }
    // If some rows must go, those that passed go first.
    rows.sort_by_key(|row| row.counts.passed == row.counts.planned);
    let mut text =
        "| group | planned | completed | passed | |\n|---|---:|---:|---:|---|\n".to_owned();
    for (index, row) in rows.iter().enumerate() {
        if text.len() > limit {
            let _ = writeln!(text, "| {} more | | | | |", rows.len() - index);
            break;
        }
        let (name, counts) = (cell(&row.name), row.counts);
        let _ = writeln!(
            text,
            "| {name} | {} | {} | {} | {} |",
            counts.planned, counts.completed, counts.passed, row.remarks
        );
    }
    text + "\n"
}

fn judged_part(view: &PublicView, limit: usize) -> String {
    if view.judged.is_empty() {
        return String::new();
    }
    let mut rows: Vec<_> = view.judged.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse((row.required, row.result)));
    let lines = rows.iter().map(|row| {
        format!(
            "| {} | {} | {} |\n",
            cell(&row.name),
            judged::word(&row.result),
            cell(&row.summary())
        )
    });
    let findings = rows.iter().flat_map(|row| {
        row.findings
            .iter()
            .map(|finding| (finding.title(&row.name), finding.body()))
    });
    let findings =
        findings.map(|(title, body)| format!("#### {}\n\n{}", span(&title), fenced(&body)));
    let mut text = format!(
        "{}\n\n| judged | result | |\n|---|---|---|\n",
        judged::CAVEAT
    );
    for piece in lines.chain(["\n".to_owned()]).chain(findings) {
        if text.len() + piece.len() > limit {
            return text + "\nThe JSON report has more.\n\n";
        }
        text += &piece;
    }
    text
}

fn foot(view: &PublicView) -> String {
    let mut text = String::new();
    if let Some((binding, manifest)) = &view.binding {
        text += "| bound to | |\n|---|---|\n";
        let tree = binding.tree.to_string();
        let parts = [
            Some(&binding.head),
            binding.base.as_ref(),
            Some(&tree),
            Some(manifest),
            Some(&binding.image),
            view.runtime.as_ref(),
        ];
        for (name, value) in ["commit", "base", "tree", "plan", "image", "runtime"]
            .into_iter()
            .zip(parts)
        {
            if let Some(value) = value {
                let _ = writeln!(
                    text,
                    "| {name} | {} |",
                    cell(&shortened(&holdout_protocol::text::one_line(value), 500))
                );
            }
        }
        text += "\n";
    }
    let apart = match view.setting {
        Some((_, Isolation::Process | Isolation::Shared, _)) => {
            " Cases shared containers, which keeps only honest code's cases apart."
        }
        _ => "",
    };
    format!("{text}{}{apart}\n", view.limits())
}

/// The host's own sentences stay prose. One that holds a name or any markup becomes a code span.
fn prose(text: &str) -> String {
    let words = text
        .replace(": ", " ")
        .replace("_secs", "")
        .replace("docs/", "");
    let is_plain = words
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || " ,.;'()-".contains(character));
    if is_plain && !text.contains("www.") {
        text.to_owned()
    } else {
        span(text)
    }
}

fn cell(text: &str) -> String {
    // A backslash before the escaped bar would cancel it in some parsers.
    span(&text.replace("\\|", "\\ |").replace('|', "\\|"))
}

fn span(text: &str) -> String {
    let text = with_short_runs(text);
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

fn fenced(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let text = with_short_runs(text);
    let fence = "`".repeat(longest_backtick_run(&text).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n\n")
}

/// GitHub's parser counts backticks only up to a limit, so a very long run could not be fenced in.
fn with_short_runs(text: &str) -> String {
    let run = "`".repeat(32);
    text.replace(&run, &format!("{run} "))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0)
}

/// A log's error may be at either end.
fn both_ends(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!(
        "{}\n{}",
        shortened(text, limit / 2),
        &text[text.ceil_char_boundary(text.len() - limit / 2)..]
    )
}
