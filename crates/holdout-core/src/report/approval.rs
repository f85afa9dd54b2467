//! The command with which a maintainer approves a change of behaviour.

use std::path::{Path, PathBuf};

use holdout_protocol::text::{one_line, shell_word};

const INTRODUCTION: &str = "Some expected values are the answers of an earlier commit. If this \
                            change is meant to alter them, a maintainer who has reviewed it \
                            approves it";

/// A change that may be approved, because a reference's answer may be what it failed to give.
#[derive(Debug, PartialEq, Eq)]
pub struct Approval {
    pub(super) commit: String,
    pub(super) is_plan_sealed: bool,
}

/// The files that the command names. A run's events lack them, so the launcher gives them.
pub struct PlanFiles {
    pub plan: PathBuf,
    /// The key that opens the plan. The command names it only if the plan is sealed.
    pub key: Option<PathBuf>,
    /// The workflows that hold the plan's pin.
    pub workflows: Vec<PathBuf>,
    /// Whether the paths start at the top of the plan's repository, and not in the folder where
    /// holdout ran.
    pub is_from_repository: bool,
}

/// A command, with the sentence that stands before it.
pub struct Offer {
    pub(super) introduction: String,
    pub(super) command: String,
}

impl Approval {
    /// Writes the command. Gives `None` if the path of the plan or of its key cannot be shown.
    pub(super) fn offer(&self, files: &PlanFiles) -> Option<Offer> {
        let mut command = format!(
            "holdout plan approve {} {}",
            path_word(&files.plan)?,
            one_line(&self.commit)
        );
        let key = if self.is_plan_sealed {
            files.key.as_ref()
        } else {
            None
        };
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
                ", at the top of the repository that holds the plan and with the key where \
                 holdout init put it,"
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

/// Quotes a path for a shell. Gives `None` for a path that a report would have to escape, because
/// the command would then name another file.
fn path_word(path: &Path) -> Option<String> {
    let text = path.to_str()?;
    if one_line(text) != text {
        return None;
    }
    // The command would take a leading dash for a flag.
    if text.starts_with('-') {
        return Some(shell_word(&format!("./{text}")));
    }
    Some(shell_word(text))
}
