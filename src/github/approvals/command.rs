//! Finds the command in the text of a comment.

use holdout_core::changes::ApprovalDigest;
use pulldown_cmark::{Event, Parser, Tag};

pub(super) const COMMAND: &str = "/holdout approve";

/// Gives the digest of each command that stands alone on a line of an ordinary paragraph. One in a
/// quotation, a list or code does not count, and nor does one after HTML, which may quote it.
pub(super) fn digests_in(body: &str) -> Vec<ApprovalDigest> {
    let mut digests = Vec::new();
    let mut open = Vec::new();
    for (event, range) in Parser::new(body).into_offset_iter() {
        match event {
            Event::Html(_) | Event::InlineHtml(_) => break,
            Event::Start(tag) => open.push(tag),
            Event::End(_) => drop(open.pop()),
            Event::Text(text) if open == [Tag::Paragraph] => {
                let start = body[..range.start].rfind('\n').map_or(0, |end| end + 1);
                if body[start..].lines().next().map(str::trim) == Some(text.trim()) {
                    digests.extend(digest_in(&text));
                }
            }
            _ => {}
        }
    }
    digests
}

fn digest_in(line: &str) -> Option<ApprovalDigest> {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["/holdout", "approve", digest] => digest.parse().ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(body: &str) -> usize {
        digests_in(&body.replace('@', &format!("{COMMAND} {}", "aB".repeat(32)))).len()
    }

    #[test]
    fn a_command_counts_on_a_line_of_its_own() {
        for body in [
            "@",
            " @ \r\n",
            "Looks right.\r\n@\r\nThanks!",
            "> Why?\n\n@",
            "```\nx\n```\n@",
        ] {
            assert_eq!(count(body), 1, "{body}");
        }
    }

    #[test]
    fn a_command_that_is_quoted_or_talked_about_does_not_count() {
        let bodies = [
            "> @",
            "> They wrote:\n@",
            "```\n@\n```",
            "~~~\n@",
            "    @",
            "`@`",
            "`a\n@\nb`",
            "- @",
            "# @",
            "*a\n@\nb*",
            "Do not write @",
            "@ tomorrow",
            "@0",
            "@ *not*",
            "<!--\n@\n-->",
            "<blockquote>\n\n@\n\n</blockquote>",
            "a <q>\n@\n</q>",
            "/holdout approve",
        ];
        for body in bodies {
            assert_eq!(count(body), 0, "{body}");
        }
    }
}
