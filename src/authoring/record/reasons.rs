//! Words the reasons for leaving a call out. Each completes the sentence "Left out 2 calls, as …".

use holdout_protocol::answer::{Answer, NoAnswer, Reply};
use holdout_protocol::text::{ForeignText, one_line, shortened};

use super::call::Call;

pub(super) fn for_no_answer(no_answer: NoAnswer) -> &'static str {
    match no_answer {
        NoAnswer::TimedOut => "it takes over 5 seconds",
        NoAnswer::NotLoaded => "it cannot be loaded on its own",
        _ => "it crashes on its own",
    }
}

/// Gives the likeliest reason why a new process's `answer` differs from what the tests saw.
pub(super) fn for_disagreement(call: &Call, answer: &Answer) -> &'static str {
    if meets_read_only_tree(answer) {
        "it writes beside the code, which needs workspace: writable in the plan"
    } else if call.is_through_subclass {
        "it goes through a subclass that behaves in another way, such as one that the tests define"
    } else if call.seen.iter().any(|seen| seen.reply.is_none()) {
        "the test did not take all of the result"
    } else if matches!(answer, Answer::Call { .. })
        && call.seen.iter().any(|seen| seen.was_read_late)
    {
        "the test changed the result before it could be read, or had set something up"
    } else {
        "the answer depends on something that the test had set up"
    }
}

/// Says why no expectation can be made of `answer`.
pub(super) fn for_no_expectation(call: &Call, answer: &Answer) -> String {
    let replies = answer.replies();
    if replies
        .iter()
        .any(|reply| matches!(reply, Reply::NotCalled(_)))
    {
        if call.is_through_subclass || meets_read_only_tree(answer) {
            return for_disagreement(call, answer).to_owned();
        }
        return "the call or its object cannot be made outside the tests".to_owned();
    }
    let message = replies
        .into_iter()
        .find_map(Reply::why_not_whole)
        .unwrap_or_default()
        .escaped();
    // The advice after the semicolon is for a plan's author, and would be repeated for every type.
    let reason = message.split(';').next().unwrap_or_default();
    shortened(&one_line(reason), 200)
}

/// Tells whether the code threw because it tried to write where a case may not.
pub(super) fn meets_read_only_tree(answer: &Answer) -> bool {
    answer.replies().into_iter().any(|reply| match reply {
        Reply::Threw(thrown) | Reply::NotCalled(thrown) => tells_of_read_only_tree(&thrown.stack),
        _ => false,
    })
}

/// Looks for the operating system's own words for that error, which Node and Python both pass on.
pub(super) fn tells_of_read_only_tree(text: &ForeignText) -> bool {
    text.escaped()
        .to_lowercase()
        .contains("read-only file system")
}
