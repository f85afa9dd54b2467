//! Replaces a plan's pin in a workflow.

use std::path::Path;

use holdout_core::plan::{Pin, PlanText};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;
use holdout_protocol::value::Value;

use super::editor::{Editor, Step};
use super::pin_history;
use super::staged::StagedFile;
use crate::host::read_file;

/// A `sha256` under the `with` of a job or a step.
struct Input<'a> {
    path: Vec<Step<'a>>,
    text: &'a str,
}

/// Changes each input that holds `old`, or without that, all of them if they agree. `None` if the file is as it should be.
pub(crate) fn stage(
    path: &Path,
    old: Option<Digest>,
    new: Digest,
) -> Result<Option<StagedFile>, RunError> {
    let bytes = read_file(path, "workflow")?;
    let edited = repin(bytes.clone(), old, new).map_err(|error| RunError {
        cause: format!(
            "The pin in {} cannot be updated. {}",
            quoted_path(path),
            error.cause
        ),
        ..error
    })?;
    (edited != bytes)
        .then(|| StagedFile::new(path, &edited))
        .transpose()
}

/// Refuses a workflow that does not hold the plan's pin.
pub(crate) fn check(path: &Path, pin: Digest) -> Result<(), RunError> {
    stage(path, Some(pin), pin).map(drop)
}

/// Puts the plan's `present` pin into a workflow that lacks it, but only in place of one that the plan had before
/// holdout itself changed it. Gives whether it did.
pub(crate) fn catch_up(path: &Path, plan: &Path, present: Digest) -> Result<bool, RunError> {
    if check(path, present).is_ok() {
        return Ok(false);
    }
    let mut newest_first = pin_history::earlier_pins(plan, present).into_iter().rev();
    match newest_first.find_map(|earlier| stage(path, Some(earlier), present).ok()?) {
        Some(workflow) => workflow.commit().map(|()| true),
        None => Ok(false),
    }
}

fn repin(workflow: Vec<u8>, old: Option<Digest>, new: Digest) -> Result<Vec<u8>, RunError> {
    let mut editor = Editor::open(PlanText::new(".yaml", workflow)).map_err(|error| {
        RunError::launcher(
            error.cause.replacen("The plan", "The workflow", 1),
            "Correct it, or change the pin by hand.",
        )
    })?;
    let (root, mut inputs) = (editor.root().clone(), Vec::new());
    find_inputs(&root, &mut Vec::new(), &mut inputs);
    for input in choose(inputs, old, new)? {
        editor.set(&input.path, with_pin(input.text, new).as_str().into())?;
    }
    editor.finish()
}

fn find_inputs<'a>(value: &'a Value, path: &mut Vec<Step<'a>>, inputs: &mut Vec<Input<'a>>) {
    if let [.., Step::Key("with"), Step::Key("sha256")] = path[..] {
        return inputs.push(Input {
            path: path.clone(),
            text: value.as_str().unwrap_or_default(),
        });
    }
    let items = value
        .as_list()
        .unwrap_or_default()
        .iter()
        .enumerate()
        .map(|(index, item)| (Step::Index(index), item));
    let fields = value.as_object().unwrap_or_default().iter();
    for (step, child) in
        items.chain(fields.filter_map(|(key, child)| Some((Step::Key(key.as_str()?), child))))
    {
        path.push(step);
        find_inputs(child, path, inputs);
        path.pop();
    }
}

fn choose(
    mut inputs: Vec<Input<'_>>,
    old: Option<Digest>,
    new: Digest,
) -> Result<Vec<Input<'_>>, RunError> {
    let by_hand = "Change the pin by hand, and leave out this --workflow.";
    match (old, &inputs[..]) {
        (_, []) => Err(RunError::launcher(
            "It has no sha256 input.",
            "Name the workflow that runs holdout.",
        )),
        (_, [only]) if only.text.contains("${{") => Err(RunError::launcher(
            "Its sha256 input is an expression.",
            by_hand,
        )),
        (None, [first, others @ ..]) if others.iter().all(|other| other.text == first.text) => {
            Ok(inputs)
        }
        (None, _) => Err(RunError::launcher(
            "It has several sha256 inputs, and any could be this plan's.",
            by_hand,
        )),
        (Some(old), _) => {
            inputs.retain(|input| pin_in(input.text).is_some_and(|pin| pin == old || pin == new));
            if inputs.is_empty() {
                let cause =
                    format!("None of its sha256 inputs holds the plan's present pin, {old}.");
                return Err(RunError::launcher(
                    cause,
                    "If it runs this plan, find out why they differ. Then holdout plan pin --workflow sets that pin.",
                ));
            }
            Ok(inputs)
        }
    }
}

fn pin_in(text: &str) -> Option<Digest> {
    Pin::parse(text).ok().map(|pin| pin.digest())
}

/// Keeps what stands around the digits, such as `sha256:` or a file's name.
fn with_pin(text: &str, new: Digest) -> String {
    let (digits, mut text) = (new.to_string(), text.to_owned());
    match pin_in(&text) {
        None => return digits,
        Some(old) if old == new => {}
        Some(old) => {
            if let Some(start) = text.to_ascii_lowercase().find(&old.to_string()) {
                text.replace_range(start..start + digits.len(), &digits);
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` stands for the pin.
    fn workflow(inputs: &[&str], pin: &str) -> String {
        let steps = inputs
            .iter()
            .map(|input| format!("      - with:\n          sha256: {input} # the pin\n"));
        format!(
            "on: push\njobs:\n  a:\n    steps:\n{}",
            steps.collect::<String>()
        )
        .replace('@', pin)
    }

    #[test]
    fn only_the_digits_change() {
        let [old, new, other] = [b"a", b"b", b"c"].map(|bytes| Digest::of(bytes));
        for form in [
            "@",
            "'@'",
            "\"sha256:@\"",
            "sha256:@",
            "@  plan.yaml",
            "SHA256 (plan.yaml) = @",
        ] {
            for (inputs, known) in [
                (&[form][..], None),
                (&[form, &other.to_string(), form], Some(old)),
            ] {
                let edited = repin(
                    workflow(inputs, &old.to_string().to_uppercase()).into(),
                    known,
                    new,
                )
                .unwrap();
                assert_eq!(
                    String::from_utf8(edited).unwrap(),
                    workflow(inputs, &new.to_string())
                );
            }
        }
    }

    #[test]
    fn a_missing_or_doubtful_input_is_refused() {
        let pin = Digest::of(b"a");
        for (inputs, known, cause) in [
            (&[][..], None, "no sha256 input"),
            (&["a", "b"], None, "several"),
            (&["${{ vars.PIN }}"], None, "expression"),
            (&["a"], Some(pin), "present pin"),
            (&["["], None, "workflow's YAML"),
        ] {
            assert!(
                repin(workflow(inputs, "").into(), known, pin)
                    .unwrap_err()
                    .cause
                    .contains(cause),
                "{cause}"
            );
        }
    }
}
