//! Refuses the shadows that are neither the base's nor made by the build.

use holdout_core::evidence::Event;
use holdout_core::report::BASE_ALLOWS_SHADOW;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::{Found, Listing};

use super::shadow::{Shadow, Shadowed};
use crate::run::prepare::contents::Purpose;
use crate::run::session::Session;

const COMPILED_ENDINGS: [&str; 3] = [".pyc", ".so", ".node"];

impl Session<'_> {
    /// Fails on the first shadow that the pull request brought. `copied` and `built` list the
    /// candidate's files before and after the build.
    pub(super) async fn refuse_new_shadows(
        &self,
        mut shadows: Vec<Shadow>,
        copied: &Listing,
        built: &Listing,
        purpose: Purpose,
    ) -> Result<(), RunError> {
        // A file that the build made or rewrote comes from the real code.
        shadows.retain(|shadow| {
            copied.find(&shadow.file) != Found::Nothing && copied.agrees_on(built, &shadow.file)
        });
        let Some(first) = shadows.first() else {
            return Ok(());
        };
        let Some(base) = self.base_listing(purpose).await? else {
            let advice = "Remove or rename one of them. If the base has both, pass --base REV.";
            return Err(refusal(first, advice));
        };
        for shadow in &shadows {
            if !is_allowed_by_base(shadow, &base, copied) {
                return Err(refusal(shadow, advice_for_new(shadow)));
            }
        }
        // The report looks for this note, because the command that repeats a failure then needs the
        // base too.
        self.emit(Event::Note(format!(
            "{BASE_ALLOWS_SHADOW} {} is loaded in place of {}.",
            quoted(&first.file),
            in_words(&first.shadowed)
        )));
        Ok(())
    }

    /// Lists the files that a copy of the base would have, if the run has a base.
    async fn base_listing(&self, purpose: Purpose) -> Result<Option<Listing>, RunError> {
        let tree = match (&self.base_tree, &self.run.base) {
            (Some(tree), _) => tree.clone(),
            (None, Some(base)) => base.tree(&self.run.plan).await?,
            (None, None) => return Ok(None),
        };
        Ok(Some(self.tree_to_copy(&tree, purpose).listing()))
    }
}

fn is_allowed_by_base(shadow: &Shadow, base: &Listing, copied: &Listing) -> bool {
    let file = &shadow.file;
    // A compiled file must also be unchanged, because nobody can review a change to one.
    let is_compiled = COMPILED_ENDINGS.iter().any(|end| file.ends_with(end));
    if base.find(file) != Found::Nothing && (!is_compiled || base.agrees_on(copied, file)) {
        return true;
    }
    match &shadow.shadowed {
        Shadowed::FileOfTheBase(path) => base.find(path) == Found::Nothing,
        Shadowed::File(_) | Shadowed::Import { .. } => false,
    }
}

fn refusal(shadow: &Shadow, advice: &str) -> RunError {
    let cause = format!(
        "{} would be loaded in place of {}.",
        quoted(&shadow.file),
        in_words(&shadow.shadowed)
    );
    RunError::new(Reason::CheckoutRefused, cause, advice)
}

fn advice_for_new(shadow: &Shadow) -> &'static str {
    match shadow.shadowed {
        Shadowed::Import { .. } => "The base does not have that file, so rename it or move it.",
        Shadowed::File(_) | Shadowed::FileOfTheBase(_) => {
            "It is neither the base's nor made by the build, so remove or rename one of them."
        }
    }
}

fn in_words(shadowed: &Shadowed) -> String {
    match shadowed {
        Shadowed::File(path) | Shadowed::FileOfTheBase(path) => quoted(path),
        Shadowed::Import { module, script } => {
            format!("the module {} when {} runs", quoted(module), quoted(script))
        }
    }
}
