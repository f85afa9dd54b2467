//! A command with which a pull request's author can run one public failure on their own machine.

use holdout_protocol::digest::Digest;
use holdout_protocol::split::Runner;
use holdout_protocol::text::{escaped_json, one_line, shell_word};
use holdout_protocol::value::Value;

use crate::evidence::Binding;
use crate::plan::{Case, ImageSource, Mode, Plan, SplitTests};

/// The start of the note which says that only the base keeps a run from being refused.
pub const BASE_ALLOWS_SHADOW: &str = "As the base allows,";

/// The most bytes of the plan in a command. A longer one would crowd out the other failures.
const MAX_PLAN_BYTES: usize = 6000;

const LOCAL_IMAGE: &str = "The plan's Dockerfile is secret, so the command names the image that \
                           this run built. On another engine, put a pinned image with the same \
                           dependencies in its place.";

pub struct Reproduction {
    /// One line, to be run at the top of the checkout. It has no comment, because not every
    /// interactive shell would skip one.
    pub(super) command: String,
    /// What the reader must know besides the command.
    pub(super) remark: Option<&'static str>,
}

/// Writes the runner's own command for one test. Gives `None` for an ID that a report cannot show
/// as it is.
pub(super) fn test_command(tests: &SplitTests, id: &str) -> Option<Reproduction> {
    if one_line(id) != id || id.starts_with('-') || id.len() > MAX_PLAN_BYTES {
        return None;
    }
    let runner = match tests.runner {
        Runner::Pytest => "pytest",
        Runner::Unittest => "python -m unittest",
    };
    // A doctest is collected only with the option that asks for it.
    let options = tests
        .args
        .iter()
        .filter(|word| word.starts_with("--doctest-"));
    let words: Vec<_> = options
        .map(String::as_str)
        .chain([runners_id(id)])
        .map(shell_word)
        .collect();
    Some(Reproduction {
        command: one_line(&format!("{runner} {}", words.join(" "))),
        remark: None,
    })
}

/// Gives an ID that the runner knows. The test container numbers an ID that repeats, and leaves out
/// what is too long or differs between runs. All cases of the function then stand for the one.
fn runners_id(id: &str) -> &str {
    let numbered = id.rsplit_once(" #");
    let numbered = numbered.filter(|(_, number)| number.parse::<u32>().is_ok());
    let id = numbered.map_or(id, |(id, _)| id);
    match id.split_once('[') {
        Some((function, case)) if case.contains('…') || case.contains(" at 0x") => function,
        _ => id,
    }
}

/// Writes a command that saves a plan of this one case and runs it. `notes` are the run's. Gives
/// `None` where that plan would hold a secret or be too long.
pub(super) fn command(
    plan: &Plan,
    case: &Case,
    binding: &Binding,
    notes: &[String],
) -> Option<Reproduction> {
    let mut small_plan = case.as_plan(plan);
    // A plan with hidden cases is secret, and so is its Dockerfile.
    let hides_dockerfile = matches!(plan.image, ImageSource::Built(_)) && plan.has_hidden_cases();
    if hides_dockerfile {
        *image_field(&mut small_plan)? = binding.image.as_str().into();
    }
    // With a stand-in for its secret, the case would be another one.
    if plan.secrets.are_in(&small_plan) {
        return None;
    }
    // With these escapes, neither a shell nor Markdown can take any of the text for its own syntax.
    let text = escaped_json(&small_plan.to_json())
        .replace('\'', "\\u0027")
        .replace('`', "\\u0060");
    if text.len() > MAX_PLAN_BYTES {
        return None;
    }

    let base = base_flag(plan, binding, notes);
    let flags = if hides_dockerfile {
        // The shell works the pin out, so the command still runs once the image has been replaced.
        format!("--sha256 \"$(sha256sum ../holdout-case.json)\"{base}")
    } else {
        format!("--sha256 {}{base} --pull", Digest::of(text.as_bytes()))
    };
    let save = format!("printf %s {} > ../holdout-case.json", shell_word(&text));
    Some(Reproduction {
        command: format!("{save} && holdout oracle --manifest ../holdout-case.json {flags}"),
        remark: hides_dockerfile.then_some(LOCAL_IMAGE),
    })
}

fn image_field(plan: &mut Value) -> Option<&mut Value> {
    let position = plan
        .as_object()?
        .iter()
        .position(|(key, _)| key.as_bytes() == b"image")?;
    plan.child_mut(position)
}

/// Gives ` --base COMMIT` if the command would be refused without it, and otherwise nothing.
fn base_flag(plan: &Plan, binding: &Binding, notes: &[String]) -> String {
    let has_allowed_shadow = notes
        .iter()
        .any(|note| note.starts_with(BASE_ALLOWS_SHADOW));
    let needs_base = has_allowed_shadow || plan.need_for_base(Mode::Oracle).is_some();
    match &binding.base {
        Some(base) if needs_base => format!(" --base {}", one_line(base)),
        _ => String::new(),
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
