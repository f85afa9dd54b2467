//! Replaces a plan's pin in a GitHub workflow, and keeps the rest of the file as it is.

use std::path::Path;

use holdout_core::plan::{Pin, PlanText};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;
use holdout_protocol::value::Value;

use super::pin_history;
use super::staged::StagedFile;
use crate::authoring::editor::{Editor, Step};
use crate::host::read_file;

/// A `sha256` input under the `with` of a job or a step.
struct PinInput<'a> {
    path: Vec<Step<'a>>,
    text: &'a str,
    /// The whole `with`.
    inputs: &'a Value,
}

/// Prepares the workflow at `path` with the pin `new`, or gives `None` if it needs no change. The
/// inputs that hold `old` are changed. Without `old`, all inputs are changed, provided that they
/// agree.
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
    if edited == bytes {
        return Ok(None);
    }
    StagedFile::new(path, &edited).map(Some)
}

/// Refuses a workflow that does not hold the plan's pin.
pub(crate) fn check(path: &Path, pin: Digest) -> Result<(), RunError> {
    stage(path, Some(pin), pin).map(drop)
}

/// Finishes an interrupted change by putting the plan's `present` pin into a workflow that lacks
/// it. Only a pin that the plan had before holdout itself changed it is replaced. Tells whether the
/// workflow was changed.
pub(crate) fn catch_up(path: &Path, plan: &Path, present: Digest) -> Result<bool, RunError> {
    if check(path, present).is_ok() {
        return Ok(false);
    }
    let newest_first = pin_history::earlier_pins(plan, present).into_iter().rev();
    for earlier in newest_first {
        if let Ok(Some(workflow)) = stage(path, Some(earlier), present) {
            workflow.commit()?;
            return Ok(true);
        }
    }
    Ok(false)
}

/// Lists the jobs and steps of a workflow that hold `pin`. Each is given as its path and its inputs.
pub(super) fn calls_with(workflow: &Value, pin: Digest) -> Vec<(Vec<Step<'_>>, &Value)> {
    let mut found = Vec::new();
    find_inputs(workflow, &mut Vec::new(), &mut found);
    found.retain(|input| pin_in(input.text) == Some(pin));
    let calls = found.into_iter().map(|mut input| {
        // The last two steps are `with` and `sha256`.
        input.path.truncate(input.path.len() - 2);
        (input.path, input.inputs)
    });
    calls.collect()
}

/// Gives the text of `workflow` with `new` in the inputs that belong to this plan.
fn repin(workflow: Vec<u8>, old: Option<Digest>, new: Digest) -> Result<Vec<u8>, RunError> {
    let mut editor = Editor::open(PlanText::new(".yaml", workflow)).map_err(|error| {
        RunError::launcher(
            error.cause.replacen("The plan", "The workflow", 1),
            "Correct it, or change the pin by hand.",
        )
    })?;
    let root = editor.root().clone();
    let mut inputs = Vec::new();
    find_inputs(&root, &mut Vec::new(), &mut inputs);
    for input in inputs_of_plan(inputs, old, new)? {
        editor.set(&input.path, with_pin(input.text, new).as_str().into())?;
    }
    editor.finish()
}

/// Adds to `inputs` each pin input within `value`, which lies at `path` in the workflow.
fn find_inputs<'a>(value: &'a Value, path: &mut Vec<Step<'a>>, inputs: &mut Vec<PinInput<'a>>) {
    if let ([.., Step::Key("with")], Some(pin)) = (&path[..], value.get("sha256")) {
        inputs.push(PinInput {
            path: [&path[..], &[Step::Key("sha256")]].concat(),
            text: pin.as_str().unwrap_or_default(),
            inputs: value,
        });
        return;
    }
    let mut descend = |step, child| {
        path.push(step);
        find_inputs(child, path, inputs);
        path.pop();
    };
    for (index, item) in value.as_list().unwrap_or_default().iter().enumerate() {
        descend(Step::Index(index), item);
    }
    for (key, child) in value.as_object().unwrap_or_default() {
        if let Some(key) = key.as_str() {
            descend(Step::Key(key), child);
        }
    }
}

/// Picks the inputs that pin this plan, because one workflow may run several plans.
fn inputs_of_plan(
    mut inputs: Vec<PinInput<'_>>,
    old: Option<Digest>,
    new: Digest,
) -> Result<Vec<PinInput<'_>>, RunError> {
    let by_hand = "Change the pin by hand, and leave out this --workflow.";
    let Some((first, others)) = inputs.split_first() else {
        return Err(RunError::launcher(
            "It has no sha256 input.",
            "Name the workflow that runs holdout.",
        ));
    };
    if others.is_empty() && first.text.contains("${{") {
        return Err(RunError::launcher(
            "Its sha256 input is an expression.",
            by_hand,
        ));
    }
    let Some(old) = old else {
        if others.iter().any(|other| other.text != first.text) {
            return Err(RunError::launcher(
                "It has several sha256 inputs, and any could be this plan's.",
                by_hand,
            ));
        }
        return Ok(inputs);
    };
    inputs.retain(|input| pin_in(input.text).is_some_and(|pin| pin == old || pin == new));
    if inputs.is_empty() {
        return Err(RunError::launcher(
            format!("None of its sha256 inputs holds the plan's present pin, {old}."),
            "If it runs this plan, find out why they differ. Then holdout plan pin --workflow sets \
             that pin.",
        ));
    }
    Ok(inputs)
}

fn pin_in(text: &str) -> Option<Digest> {
    Pin::parse(text).ok().map(|pin| pin.digest())
}

/// Gives an input's text with the digits of `new`. What stands around the old digits stays, such as
/// `sha256:` or a file's name.
fn with_pin(text: &str, new: Digest) -> String {
    let digits = new.to_string();
    let Some(old) = pin_in(text) else {
        return digits;
    };
    let mut text = text.to_owned();
    if old != new
        && let Some(start) = text.to_ascii_lowercase().find(&old.to_string())
    {
        text.replace_range(start..start + digits.len(), &digits);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes a workflow with a step for each input, in which `@` stands for `pin`.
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
                let before = workflow(inputs, &old.to_string().to_uppercase());
                let edited = repin(before.into(), known, new).unwrap();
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
            let error = repin(workflow(inputs, "").into(), known, pin).unwrap_err();
            assert!(error.cause.contains(cause), "{cause}");
        }
    }
}
