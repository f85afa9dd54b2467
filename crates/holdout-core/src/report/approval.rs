//! The command with which a maintainer approves a change of behaviour.

use std::path::{Path, PathBuf};

use holdout_protocol::text::{one_line, shell_word};

use super::view::PublicView;

const INTRODUCTION: &str = "Some expected values are the answers of an earlier commit. If this change is meant to \
                            alter them, a maintainer who has reviewed it approves it";

/// A change that may be approved, because a reference's answer may be what it failed to give.
#[derive(Debug, PartialEq, Eq)]
pub struct Approval {
    pub(super) commit: String,
    pub(super) is_plan_sealed: bool,
}

/// The files that the command names. A run's events do not have them, so the launcher gives them.
pub struct PlanFiles {
    pub plan: PathBuf,
    /// It is named only if the plan is sealed.
    pub key: Option<PathBuf>,
    /// Those that hold the plan's pin.
    pub workflows: Vec<PathBuf>,
    /// Whether the paths start at the top of the plan's repository, and not in the folder where holdout ran.
    pub is_from_repository: bool,
}

/// A command, with the sentence that stands before it.
pub struct Offer {
    pub(super) introduction: String,
    pub(super) command: String,
}

impl PublicView {
    /// The plan's pin, if the run calls for the command.
    pub fn pin_to_approve(&self) -> Option<&str> {
        self.approval
            .as_ref()
            .and(self.binding.as_ref())
            .map(|(_, pin)| pin.as_str())
    }

    pub fn offer_approval(&mut self, files: &PlanFiles) {
        self.approval_offer = self
            .approval
            .as_ref()
            .and_then(|approval| approval.offer(files));
    }
}

impl Approval {
    fn offer(&self, files: &PlanFiles) -> Option<Offer> {
        let mut command = format!(
            "holdout plan approve {} {}",
            path_word(&files.plan)?,
            one_line(&self.commit)
        );
        let key = files.key.as_ref().filter(|_| self.is_plan_sealed);
        if let Some(key) = key {
            command += &format!(" --plan-key {}", path_word(key)?);
        }
        for workflow in files.workflows.iter().filter_map(|path| path_word(path)) {
            command += &format!(" --workflow {workflow}");
        }
        let place = match (files.is_from_repository, key) {
            (false, _) => "",
            (true, None) => ", at the top of the repository that holds the plan,",
            (true, Some(_)) => {
                ", at the top of the repository that holds the plan and with the key where holdout init put it,"
            }
        };
        let readers = if key.is_some() {
            " (add --recipient for each other reader of the plan)"
        } else {
            ""
        };
        Some(Offer {
            introduction: format!("{INTRODUCTION}{place} with{readers}:"),
            command,
        })
    }
}

/// `None` for a path that a report would have to spell out, as the command would then name another file.
fn path_word(path: &Path) -> Option<String> {
    let text = path.to_str().filter(|text| one_line(text) == *text)?;
    // The command would take a leading dash for a flag.
    Some(if text.starts_with('-') {
        shell_word(&format!("./{text}"))
    } else {
        shell_word(text)
    })
}
