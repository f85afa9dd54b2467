//! The job summary and the check run's text. Whatever the host did not write stands in a code span
//! or a fence.

use std::cmp::Reverse;

use holdout_protocol::error::{Blame, RunError};
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::{ForeignText, one_line, shortened, url_encoded};
use itertools::Itertools as _;

use super::changes::Block;
use super::failure::FailureView;
use super::markup::{both_ends, cell, fenced, folded, prose, span};
use super::view::PublicView;
use super::{judged, lines};
use crate::changes::LineRange;
use crate::plan::Mode;

/// The bytes that are kept free for saying how many failures were left out.
const ROOM_FOR_OMISSIONS: usize = 200;

const MAX_NOTES: usize = 10;

/// The details of later failures are folded away.
const OPEN_FAILURES: usize = 3;

/// Of a failure with more lines than this, only the first paragraph is open.
const OPEN_LINES: usize = 12;

/// The mark in the heading, for each exit code.
const MARKS: [&str; 3] = ["✅", "❌", "⚠️"];

/// Writes the summary in at most `limit` bytes, for a limit of 32 KiB or more. A block that does
/// not fit is left out whole, so that no fence is left open.
pub fn render(view: &PublicView, limit: usize) -> String {
    let foot = foot(view);
    let limit = limit.saturating_sub(foot.len() + ROOM_FOR_OMISSIONS);
    let detail_limit = (limit / 16).min(2 * ForeignText::LIMIT);

    let mut text = head(view, limit / 4);
    text += &lines_part(view, limit / 16);
    text += &group_table(view, limit / 4);
    let mut tail = tests_part(view);
    tail += &blocks(view.changes.blocks(), limit / 8);
    tail += &judged_part(view, limit / 8);
    for note in view.notes.iter().take(MAX_NOTES) {
        tail += &format!("Note: {}\n\n", prose(&shortened(note, 500)));
    }

    let limit = limit.saturating_sub(tail.len());
    for (title, log) in &view.logs {
        let block = log_block(title, log, 4 * detail_limit);
        if text.len() + block.len() <= limit {
            text += &block;
        }
    }
    text += &failures_part(view, limit.saturating_sub(text.len()), detail_limit);
    text + &tail + &foot
}

/// Gives the verdict and the counts on one line.
pub fn title(view: &PublicView) -> String {
    format!("{}: {}", view.verdict.name(), view.counts_in_words())
}

/// Writes what is never left out at the start: what happened, the counts, and what to do next.
fn head(view: &PublicView, limit: usize) -> String {
    let mark = MARKS[usize::from(view.verdict.exit_code())];
    let mut text = format!("## {mark} {}\n\n{}", view.headline(), counts_table(view));
    if let Some(problem) = &view.problem {
        text += &cause_and_advice(problem);
    }
    if let Some(base) = &view.base {
        text += &format!("**Base:** {}\n\n", base.sentence());
    }
    if let Some(offer) = &view.offer {
        text += &format!("**{}** ", offer.headline());
        text += &blocks(offer.blocks(), limit);
        text += "To give it, review those files and comment this line on the pull request:\n\n";
        text += &fenced(&offer.comment());
    }
    if let Some(offer) = &view.approval_offer {
        text += &format!("{}\n\n{}", offer.introduction, fenced(&offer.command));
    }
    text
}

/// Writes sentences, each with its lines in a fence, as far as they fit in `limit`.
fn blocks(blocks: Vec<Block>, limit: usize) -> String {
    let mut text = String::new();
    for (title, lines) in blocks {
        let block = format!("{}\n\n{}", prose(&shortened(&title, 500)), fenced(&lines));
        if text.len() + block.len() > limit {
            return text + "The JSON report has more.\n\n";
        }
        text += &block;
    }
    text
}

fn counts_table(view: &PublicView) -> String {
    let verdict = view.verdict.name();
    let time = match view.elapsed.as_secs() {
        0..10 => format!("{:.1} s", view.elapsed.as_secs_f64()),
        seconds @ 10..120 => format!("{seconds} s"),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    };
    if view.mode == Mode::Suite {
        return format!("| holdout | time |\n|---|---:|\n| {verdict} | {time} |\n\n");
    }
    let counts = match view.counts {
        Some(counts) => format!("{} | {}", counts.completed, counts.passed),
        None => "hidden | hidden".to_owned(),
    };
    format!(
        "| holdout | planned | completed | passed | time |\n|---|---:|---:|---:|---:|\n\
         | {verdict} | {} | {counts} | {time} |\n\n",
        view.planned
    )
}

/// Lists the changed lines that nothing public has run, in about `limit` bytes.
fn lines_part(view: &PublicView, limit: usize) -> String {
    let Some(changed) = &view.changed_lines else {
        return String::new();
    };
    let mut text = format!("**{}** {}\n\n", changed.sentence(), lines::CAVEAT);
    for (shown, range) in changed.ranges.iter().enumerate() {
        let item = format!("- {}\n", link(view, range));
        if shown == lines::LISTED_RANGES || text.len() + item.len() > limit {
            text += "- The JSON report has more.\n";
            break;
        }
        text += &item;
    }
    text.trim_end().to_owned() + "\n\n"
}

/// Names lines of a file, as a link if the commit's address is known. The path must be escaped.
fn link(view: &PublicView, range: &LineRange) -> String {
    let name = span(&shortened(&range.in_words(), 300));
    let is_in_commit = range.path.split('/').all(|it| !matches!(it, "" | ".."));
    match view
        .source_url
        .as_ref()
        .filter(|_| is_in_commit && range.path.len() < 300)
    {
        Some(url) => {
            let path = range.path.split('/').map(url_encoded).join("/");
            format!("[{name}]({url}/{path}#L{}-L{})", range.first, range.last)
        }
        None => name,
    }
}

fn cause_and_advice(problem: &RunError) -> String {
    let place = match problem.reason.blame() {
        Blame::Candidate => "the pull request",
        Blame::Plan => "the plan or the workflow",
        Blame::Machine => "the machine",
    };
    let cause = prose(&shortened(&problem.cause, 2500));
    let advice = prose(&shortened(&problem.advice, 1000));
    format!("**Cause** (in {place}): {cause}\n\n**Next:** {advice}\n\n")
}

/// Writes the table of groups. Once it is longer than `limit` bytes, the other rows are counted.
fn group_table(view: &PublicView, limit: usize) -> String {
    let mut rows = view.rows();
    let repeats_total =
        matches!(&rows[..], [row] if !row.pending && view.counts == Some(row.counts));
    if rows.is_empty() || repeats_total {
        return String::new();
    }
    // The rows that passed come last, so that they are the first to be left out.
    rows.sort_by_key(|row| row.has_passed());
    let mut text =
        "| group | planned | completed | passed | |\n|---|---:|---:|---:|---|\n".to_owned();
    for (index, row) in rows.iter().enumerate() {
        if text.len() > limit {
            text += &format!("| {} more | | | | |\n", rows.len() - index);
            break;
        }
        text += &format!(
            "| {} | {} | {} | {} | {} |\n",
            cell(&row.name),
            row.counts.planned,
            row.counts.completed,
            row.counts.passed,
            row.remarks
        );
    }
    text + "\n"
}

/// Says how the split tests were sorted, and why the others are not split.
fn tests_part(view: &PublicView) -> String {
    let Some(tests) = &view.tests else {
        return String::new();
    };
    let reasons = fenced(&tests.reason_lines().join("\n"));
    let reasons = folded("Why some tests are not split", &reasons);
    format!("**Tests:** {}\n\n{reasons}", tests.counts_in_words())
}

/// Writes the table of judged rows and then the judges' objections, as far as they fit in `limit`.
fn judged_part(view: &PublicView, limit: usize) -> String {
    if view.judged.is_empty() {
        return String::new();
    }
    // Required rows come first, and the worst among them, so that they are the last to be left out.
    let mut rows: Vec<_> = view.judged.iter().collect();
    rows.sort_by_key(|row| Reverse((row.required, row.result)));
    let table_lines = rows.iter().map(|row| {
        let result = judged::serialized_name(&row.result);
        format!(
            "| {} | {result} | {} |\n",
            cell(&row.name),
            cell(&row.summary())
        )
    });
    let objections = rows.iter().flat_map(|row| {
        row.findings
            .iter()
            .map(|finding| titled_block(&finding.title(&row.name), &finding.body()))
    });

    let mut text = format!(
        "{}\n\n| judged | result | |\n|---|---|---|\n",
        judged::CAVEAT
    );
    for piece in table_lines.chain(["\n".to_owned()]).chain(objections) {
        if text.len() + piece.len() > limit {
            return text + "\nThe JSON report has more.\n\n";
        }
        text += &piece;
    }
    text
}

fn log_block(title: &str, log: &str, limit: usize) -> String {
    let title = prose(&shortened(title, 500));
    format!("{title}\n\n{}", fenced(&both_ends(log, limit)))
}

/// Writes the failures that fit in `limit`, under the name of each group.
fn failures_part(view: &PublicView, limit: usize, detail_limit: usize) -> String {
    let mut text = String::new();
    let mut shown = 0;
    for group in view.failures.iter().map(|it| &it.group).unique() {
        let mut heading = format!("### Failures in {}\n\n", span(group));
        for failure in view.failures.iter().filter(|it| it.group == *group) {
            let block = failure_block(view, failure, shown < OPEN_FAILURES, detail_limit);
            if text.len() + heading.len() + block.len() <= limit {
                text += &(std::mem::take(&mut heading) + &block);
                shown += 1;
            }
        }
    }
    if let Some(sentence) = view.omitted_failures(shown) {
        text += &format!("{sentence}\n\n");
    }
    text
}

fn failure_block(
    view: &PublicView,
    failure: &FailureView,
    is_open: bool,
    detail_limit: usize,
) -> String {
    let mut title = format!(
        "#### {}\n\n{}",
        span(&failure.case),
        prose(&failure.outcome())
    );
    if let Some((path, line)) = &failure.location {
        let place = LineRange {
            path: one_line(path),
            first: *line,
            last: *line,
        };
        title += &format!(" at {}", link(view, &place));
    }
    let body = failure.body(detail_limit);
    let mut how_to_run = String::new();
    if let Some(reproduction) = &failure.reproduction {
        how_to_run = format!(
            "Run it at the top of your checkout:\n\n{}",
            fenced(&reproduction.command)
        );
        if let Some(remark) = reproduction.remark {
            how_to_run += &format!("{remark}\n\n");
        }
    }
    let details = folded("Details", &(fenced(&body) + &how_to_run));
    // A test runner's explanation begins with its error, and may go on with the whole test.
    let gist = body
        .split_once("\n\n")
        .filter(|_| body.lines().count() > OPEN_LINES);
    let shown = match gist {
        _ if !is_open => details,
        Some((first_paragraph, _)) => fenced(first_paragraph) + &details,
        None => fenced(&body) + &folded("How to run it", &how_to_run),
    };
    format!("{title}\n\n{shown}")
}

fn titled_block(title: &str, body: &str) -> String {
    format!("#### {}\n\n{}", span(title), fenced(body))
}

/// Writes what is never left out at the end: what the run was bound to, and what it does not prove.
fn foot(view: &PublicView) -> String {
    let mut limits = view.limits();
    if let Some(setting) = view.setting
        && setting.has_cases
        && matches!(setting.isolation, Isolation::Process | Isolation::Shared)
    {
        limits += " Cases shared containers, which keeps only honest code's cases apart.";
    }
    limits += "\n\n";
    let title = "What this result is bound to, and what it does not prove";
    match view.mode {
        Mode::Oracle => folded(title, &(binding_table(view) + &limits)),
        // A suite's pass can be forged, which nobody may overlook.
        Mode::Suite => limits + &folded("What this result is bound to", &binding_table(view)),
    }
}

fn binding_table(view: &PublicView) -> String {
    let Some((binding, plan_digest)) = &view.binding else {
        return String::new();
    };
    let tree = binding.tree.to_string();
    let rows = [
        ("commit", Some(&binding.head)),
        ("base", binding.base.as_ref()),
        ("tree", Some(&tree)),
        ("plan", Some(plan_digest)),
        ("image", Some(&binding.image)),
        ("runtime", view.container_runtime.as_ref()),
    ];
    let mut text = "| bound to | |\n|---|---|\n".to_owned();
    for (name, value) in rows {
        if let Some(value) = value {
            text += &format!("| {name} | {} |\n", cell(&shortened(&one_line(value), 500)));
        }
    }
    text + "\n"
}
