//! The command with which a pull request's author can repeat one of the repository's own tests.

use holdout_protocol::split::Runner;
use holdout_protocol::text::{one_line, shell_word};

use super::reproduce::{MAX_PLAN_BYTES, Reproduction};
use crate::plan::SplitTests;

/// Writes the runner's own command for one test. Gives `None` for an ID that a report cannot show
/// as it is.
pub(super) fn test_command(tests: &SplitTests, id: &str) -> Option<Reproduction> {
    if one_line(id) != id || id.starts_with('-') || id.len() > MAX_PLAN_BYTES {
        return None;
    }
    let words = match tests.runner {
        Runner::Pytest => python_words(&["pytest"], tests, id),
        Runner::Unittest => python_words(&["python", "-m", "unittest"], tests, id),
        Runner::Jest | Runner::Mocha | Runner::Node => node_words(tests, id),
    };
    let words: Vec<_> = words.iter().map(|word| shell_word(word)).collect();
    Some(Reproduction {
        command: one_line(&words.join(" ")),
        remark: None,
    })
}

fn python_words(runner: &[&str], tests: &SplitTests, id: &str) -> Vec<String> {
    // A doctest is collected only with the option that asks for it.
    let options = tests.options().filter(|it| it.starts_with("--doctest-"));
    let words = runner.iter().copied().chain(options);
    words.chain([runners_id(id)]).map(str::to_owned).collect()
}

/// The runners of Node pick tests by their titles, with a space between those of nested suites.
fn node_words(tests: &SplitTests, id: &str) -> Vec<String> {
    let (file, titles) = without_number(id).split_once("::").unwrap_or((id, ""));
    // The test container has cut a long name short, and put a digest after this mark.
    let titles = titles.split('…').next().unwrap_or_default();
    // A title may have the separator in it too.
    let pattern = |titles: &str| {
        let parts: Vec<_> = titles.split("::").map(escaped_for_regexp).collect();
        parts.join(".+")
    };
    let (runner, choice) = match tests.runner {
        Runner::Jest => (["npx", "jest"], format!("-t={}", pattern(titles))),
        Runner::Mocha => (["npx", "mocha"], format!("--grep={}", pattern(titles))),
        // Node 20 matches only a test's own title.
        _ => {
            let own = titles.rsplit("::").next().unwrap_or_default();
            let choice = format!("--test-name-pattern={}", pattern(own));
            (["node", "--test"], choice)
        }
    };
    let choice = (!titles.is_empty()).then_some(choice.as_str());
    let words = runner.into_iter().chain(tests.options()).chain(choice);
    words.chain([file]).map(str::to_owned).collect()
}

fn escaped_for_regexp(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if r"\^$.*+?()[]{}|/".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// Drops the number that the test container gives an ID which repeats.
fn without_number(id: &str) -> &str {
    let numbered = id.rsplit_once(" #");
    let numbered = numbered.filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(id, |(id, _)| id)
}

/// Gives an ID that pytest knows. The test container leaves out what is too long or differs between
/// runs. All cases of the function then stand for the one.
fn runners_id(id: &str) -> &str {
    let id = without_number(id);
    match id.split_once('[') {
        Some((function, case)) if case.contains('…') || case.contains(" at 0x") => function,
        _ => id,
    }
}

#[cfg(test)]
mod tests {
    use super::runners_id;

    #[test]
    fn a_command_names_only_what_the_runner_knows() {
        assert_eq!(runners_id("t.py::test[a #1]"), "t.py::test[a #1]");
        assert_eq!(runners_id("t.py::test[a] #2"), "t.py::test[a]");
        assert_eq!(runners_id("t.py::test[…] #2"), "t.py::test");
        assert_eq!(runners_id("t.py::test[<A at 0x>]"), "t.py::test");
    }
}
