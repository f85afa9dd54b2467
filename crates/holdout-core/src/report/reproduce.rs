//! A command with which a pull request's author can run one public failure on their own machine.

use holdout_protocol::digest::Digest;
use holdout_protocol::text::{escaped_json, one_line, shell_word};

use crate::evidence::Binding;
use crate::plan::{Case, ImageSource, Mode, Plan};

/// A longer one would crowd out the other failures.
const LONGEST: usize = 6000;

const LOCAL_IMAGE: &str = "The plan's Dockerfile is secret, so the command names the image that this run built. On \
                           another engine, put a pinned image with the same dependencies in its place.";

pub struct Reproduction {
    /// One line, for the top of the checkout. It has no comment, which not every interactive shell would skip.
    pub(super) command: String,
    /// What its reader must know besides.
    pub(super) remark: Option<&'static str>,
}

/// How the note starts which says that only the base keeps a run from being refused.
pub const BASE_ALLOWS_SHADOW: &str = "As the base allows,";

/// `notes` are the run's.
pub(super) fn command(
    plan: &Plan,
    case: &Case,
    binding: &Binding,
    notes: &[String],
) -> Option<Reproduction> {
    let mut small = case.as_plan(plan);
    // The Dockerfile of a secret plan is secret too.
    let is_image_known = matches!(plan.image, ImageSource::Pinned(_)) || !plan.has_hidden_cases();
    if !is_image_known {
        let position = small
            .as_object()?
            .iter()
            .position(|(key, _)| key.as_bytes() == b"image")?;
        *small.child_mut(position)? = binding.image.as_str().into();
    }
    // With a stand-in for its secret, it would be another case.
    if plan.secrets.are_in(&small) {
        return None;
    }
    // With escapes for these, neither a shell nor Markdown can take any of it for their own.
    let text = escaped_json(&small.to_json())
        .replace('\'', "\\u0027")
        .replace('`', "\\u0060");
    let has_shadow = notes
        .iter()
        .any(|note| note.starts_with(BASE_ALLOWS_SHADOW));
    let base = binding
        .base
        .as_ref()
        .filter(|_| has_shadow || plan.need_for_base(Mode::Oracle).is_some());
    let base = base
        .map(|base| format!(" --base {}", one_line(base)))
        .unwrap_or_default();
    let (pin, pull) = match is_image_known {
        true => (Digest::of(text.as_bytes()).to_string(), " --pull"),
        // The shell works the pin out, so that the command still runs once the image has been replaced.
        false => ("\"$(sha256sum ../holdout-case.json)\"".to_owned(), ""),
    };
    let run = format!("holdout oracle --manifest ../holdout-case.json --sha256 {pin}{base}{pull}");
    let command = format!(
        "printf %s {} > ../holdout-case.json && {run}",
        shell_word(&text)
    );
    (text.len() <= LONGEST).then_some(Reproduction {
        command,
        remark: (!is_image_known).then_some(LOCAL_IMAGE),
    })
}
