//! What a container or a judge may be told, and what it answers. Nothing here can hold an expected value.

mod fit;

use std::sync::Arc;
use std::time::Duration;

pub use self::fit::{TOO_LARGE, ValueRole, WORD_BYTES, check_value};
use crate::tools::ToolScript;
use crate::value::{Value, tagged};

/// The most bytes that one value may take as compact JSON.
pub const VALUE_BYTES: usize = 4 << 20;
/// The most lists and objects that one value may nest.
pub const VALUE_DEPTH: usize = 128;
/// Where containers see the subject's tree.
pub const WORKSPACE: &str = "/workspace";
/// Where a container sees the tree, read-only, if its workspace is a copy of its own.
pub const SNAPSHOT: &str = "/snapshot";

/// Whether the public may see a case, or what came out of a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visibility {
    Public,
    Hidden,
}

/// The code that a question is put to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Export {
        module: String,
        export: Option<String>,
    },
    Command(Vec<String>),
}

#[derive(Clone, PartialEq)]
pub struct Question {
    pub target: Arc<Target>,
    pub visibility: Visibility,
    pub timeout: Duration,
    pub input: Input,
    /// For a case that has tools.
    pub script: Option<Arc<ToolScript>>,
}

#[derive(Clone, PartialEq)]
pub enum Input {
    Call {
        arguments: Arguments,
        /// Whether the answer must say what the arguments became.
        wants_args: bool,
    },
    /// The steps act on what the export makes from the arguments, or on the module.
    Steps {
        arguments: Arguments,
        steps: Vec<Step>,
    },
    Command(Box<CommandInput>),
}

#[derive(Clone, PartialEq)]
pub struct Arguments {
    /// A list.
    pub args: Value,
    /// An object.
    pub kwargs: Option<Value>,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub name: String,
    /// `None` reads the name in place of calling it.
    pub arguments: Option<Arguments>,
}

impl Step {
    /// What `get` names in order to read the object itself.
    pub const ITSELF: &str = ".";
}

#[derive(Clone, Default, PartialEq)]
pub struct CommandInput {
    pub args: Vec<String>,
    pub stdin: Vec<u8>,
    pub env: Vec<(String, String)>,
    pub files: Vec<(String, Vec<u8>)>,
    /// The files to read afterwards. The container learns their names only once the command has ended.
    pub wanted_files: Vec<String>,
    /// The streams that the answer must hold whole. The others may be of any length.
    pub wants_stdout: bool,
    pub wants_stderr: bool,
}

impl Input {
    /// Without the name of the code that gets it.
    pub fn described(&self) -> String {
        let command = match self {
            Self::Call { arguments, .. } | Self::Steps { arguments, .. } => {
                return arguments.listed();
            }
            Self::Command(command) => command,
        };
        let json = |bytes: &[u8]| tagged::text_or_bytes(bytes).to_json();
        let mut lines = vec![
            command
                .args
                .iter()
                .map(|arg| json(arg.as_bytes()))
                .collect::<Vec<_>>()
                .join(" "),
        ];
        lines.extend(
            command
                .env
                .iter()
                .map(|(name, value)| format!("env {name}={}", json(value.as_bytes()))),
        );
        lines
            .extend((!command.stdin.is_empty()).then(|| format!("stdin {}", json(&command.stdin))));
        lines.extend(
            command
                .files
                .iter()
                .map(|(name, content)| format!("file {name} {}", json(content))),
        );
        lines.join("\n")
    }
}

impl Arguments {
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.args
            .children()
            .chain(self.kwargs.iter().flat_map(Value::children))
    }

    /// As they would stand in a call.
    pub fn listed(&self) -> String {
        let named = self.kwargs.iter().filter_map(Value::as_object).flatten();
        let named = named.map(|(name, value)| format!("{}={}", name.lossy(), value.to_json()));
        self.args
            .children()
            .map(Value::to_json)
            .chain(named)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// As `args`, and `kwargs` if there are any.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        [("args", self.args.clone())]
            .into_iter()
            .chain(self.kwargs.clone().map(|kwargs| ("kwargs", kwargs)))
    }
}

impl Target {
    /// What has to be loaded or found: the module, or the command's program.
    pub fn module(&self) -> &str {
        match self {
            Self::Export { module, .. } => module,
            Self::Command(words) => words.first().map_or("", String::as_str),
        }
    }

    /// A short name for messages.
    pub fn label(&self) -> String {
        match self {
            Self::Export {
                module,
                export: Some(export),
            } => format!("{export} in {module}"),
            Self::Export {
                module,
                export: None,
            } => module.clone(),
            Self::Command(words) => words.join(" "),
        }
    }
}
