//! A command with which a pull request's author can run one public failure on their own machine.

use holdout_protocol::digest::Digest;
use holdout_protocol::text::{escaped_json, one_line, shell_word};
use holdout_protocol::value::Value;

use crate::evidence::Binding;
use crate::plan::{Case, ImageSource, Mode, Plan};

/// The start of the note which says that only the base keeps a run from being refused.
pub const BASE_ALLOWS_SHADOW: &str = "As the base allows,";

/// The most bytes of the plan in a command. A longer one would crowd out the other failures.
pub(super) const MAX_PLAN_BYTES: usize = 6000;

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

    let base = base_flag(plan, case, binding, notes);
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
fn base_flag(plan: &Plan, case: &Case, binding: &Binding, notes: &[String]) -> String {
    let has_allowed_shadow = notes
        .iter()
        .any(|note| note.starts_with(BASE_ALLOWS_SHADOW));
    let needs_base =
        has_allowed_shadow || case.has_baseline() || plan.need_for_base(Mode::Oracle).is_some();
    match &binding.base {
        Some(base) if needs_base => format!(" --base {}", one_line(base)),
        _ => String::new(),
    }
}
