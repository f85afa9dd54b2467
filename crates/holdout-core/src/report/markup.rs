//! Puts text into Markdown so that it stays text, and cannot become a link, a mention or a heading.

use holdout_protocol::text::shortened;

/// Leaves the host's own sentences as prose. One that holds a name or any markup becomes a code
/// span.
pub(super) fn prose(text: &str) -> String {
    // The host's sentences hold these three pieces, which are no markup.
    let words = text
        .replace(": ", " ")
        .replace("_secs", "")
        .replace("docs/", "");
    let is_plain = words
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || " ,.;'()-".contains(character));
    // GitHub makes a link of a word that starts with `www.`.
    if is_plain && !text.contains("www.") {
        text.to_owned()
    } else {
        span(text)
    }
}

/// Makes a code span for a table, in which a bar would end the cell.
pub(super) fn cell(text: &str) -> String {
    // A backslash before the escaped bar would cancel it in some parsers.
    span(&text.replace("\\|", "\\ |").replace('|', "\\|"))
}

/// Makes a code span that no run of backticks in the text can close.
pub(super) fn span(text: &str) -> String {
    let text = with_short_runs(text);
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// Makes a fenced block that no run of backticks in the text can close. An empty text gets none.
pub(super) fn fenced(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let text = with_short_runs(text);
    let fence = "`".repeat(longest_backtick_run(&text).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n\n")
}

/// Folds Markdown away below a title in the host's words. An empty text gets no fold.
pub(super) fn folded(title: &'static str, markdown: &str) -> String {
    if markdown.is_empty() {
        return String::new();
    }
    format!("<details><summary>{title}</summary>\n\n{markdown}</details>\n\n")
}

/// Breaks up long runs of backticks. GitHub's parser counts backticks only up to a limit, so a very
/// long run could not be fenced in.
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

/// Cuts the middle out of a log that is longer than `limit`, because its error may be at either
/// end.
pub(super) fn both_ends(log: &str, limit: usize) -> String {
    if log.len() <= limit {
        return log.to_owned();
    }
    let start = shortened(log, limit / 2);
    let end = &log[log.ceil_char_boundary(log.len() - limit / 2)..];
    format!("{start}\n{end}")
}
