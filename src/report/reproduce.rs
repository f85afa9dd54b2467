//! A command with which a pull request's author can run one public failure on their own machine.

use crate::digest::Digest;
use crate::evidence::Binding;
use crate::plan::{Case, ImageSource, Mode, Plan};
use crate::text::{escaped_json, one_line, shell_word};

/// A longer one would crowd out the other failures.
const LONGEST: usize = 6000;

/// One line, for the top of the checkout.
pub(super) fn command(plan: &Plan, case: &Case, binding: &Binding) -> Option<String> {
    let mut small = case.as_plan(plan);
    // The Dockerfile of a secret plan is secret too.
    let is_image_known = matches!(plan.image, ImageSource::Pinned(_)) || !plan.has_hidden_cases();
    if !is_image_known {
        *small.child_mut(small.as_object()?.iter().position(|(key, _)| key.as_bytes() == b"image")?)? = "IMAGE".into();
    }
    // With a stand-in for its secret, it would be another case.
    if plan.secrets.are_in(&small) {
        return None;
    }
    // With escapes for these, neither a shell nor Markdown can take any of it for their own.
    let text = escaped_json(&small.to_json()).replace('\'', "\\u0027").replace('`', "\\u0060");
    let base = binding.base.as_ref().filter(|_| plan.need_for_base(Mode::Oracle).is_some());
    let base = base.map(|base| format!(" --base {}", one_line(base))).unwrap_or_default();
    let (pin, hint) = match is_image_known {
        true => (Digest::of(text.as_bytes()).to_string(), ""),
        false => (
            "\"$(sha256sum ../holdout-case.json)\"".to_owned(),
            " # For IMAGE, put a pinned image that has the dependencies.",
        ),
    };
    let run = format!("holdout oracle --manifest ../holdout-case.json --sha256 {pin}{base} --pull{hint}");
    (text.len() <= LONGEST).then(|| format!("printf %s {} > ../holdout-case.json && {run}", shell_word(&text)))
}
