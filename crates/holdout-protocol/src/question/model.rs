//! A question: which code is asked, with what input, and who may see the result.

use std::sync::Arc;
use std::time::Duration;

use crate::input::Input;
use crate::tools::ToolScript;

/// The path at which a container sees the tree whose code it runs.
pub const WORKSPACE: &str = "/workspace";
/// The path at which a container sees the read-only tree, if its workspace is a writable copy.
pub const SNAPSHOT: &str = "/snapshot";

/// All that is needed to run one case. It is the case without its expectation.
#[derive(Clone, PartialEq)]
pub struct Question {
    pub target: Arc<Target>,
    pub visibility: Visibility,
    /// How long the code has to answer.
    pub timeout: Duration,
    pub input: Input,
    /// How the host answers the code's tool calls, if the case has tools.
    pub script: Option<Arc<ToolScript>>,
}

/// The code that a question is put to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// Something that a module exports.
    Export {
        module: String,
        /// The name of the export, or `None` for the module itself.
        export: Option<String>,
    },
    /// A program, with the arguments that come before those of the case.
    Command(Vec<String>),
}

/// Whether the public may see a case, or what came out of a container. `Public` sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visibility {
    Public,
    Hidden,
}

impl Target {
    /// Gives the name of what has to be loaded or found: the module, or the command's program.
    pub fn module(&self) -> &str {
        match self {
            Self::Export { module, .. } => module,
            Self::Command(words) => words.first().map_or("", String::as_str),
        }
    }

    /// Gives a short name for messages.
    pub fn label(&self) -> String {
        match self {
            Self::Export { module, export } => match export {
                Some(export) => format!("{export} in {module}"),
                None => module.clone(),
            },
            Self::Command(words) => words.join(" "),
        }
    }
}
