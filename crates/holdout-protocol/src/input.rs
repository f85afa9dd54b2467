//! What a case gives to the code: the arguments of a call, a series of steps, a command's input,
//! or a scenario of requests.
//!
//! These types are exported by `question`. They are kept apart from it because `tools` needs them,
//! and a question needs `tools`.

use crate::http::Scenario;
use crate::value::{Value, tagged};

/// What one case does with its target.
#[derive(Clone, PartialEq)]
pub enum Input {
    /// One call of an exported function.
    Call {
        arguments: Arguments,
        /// Whether the answer must also say what the arguments became during the call.
        wants_args: bool,
    },
    /// A series of steps on one object. The object is what the export makes from `arguments`, or
    /// the module itself if the target names no export.
    Steps {
        arguments: Arguments,
        steps: Vec<Step>,
    },
    /// One run of a program.
    Command(Box<CommandInput>),
    /// A series of requests to a service.
    Scenario(Box<Scenario>),
}

/// The arguments of one call.
#[derive(Clone, PartialEq)]
pub struct Arguments {
    /// The positional arguments. This is always a list.
    pub args: Value,
    /// The keyword arguments, if there are any. This is always an object.
    pub kwargs: Option<Value>,
}

/// One use of an object: a call of a method, or a read of a property.
#[derive(Clone, PartialEq)]
pub struct Step {
    /// The name of the method or the property.
    pub name: String,
    /// The arguments of the call. With `None`, the step reads the name and does not call it.
    pub arguments: Option<Arguments>,
}

/// What a program is started with, and which of its results the host wants back.
#[derive(Clone, Default, PartialEq)]
pub struct CommandInput {
    /// The arguments that follow the words of the target's command.
    pub args: Vec<String>,
    pub stdin: Vec<u8>,
    /// The names and values of the case's own environment variables.
    pub env: Vec<(String, String)>,
    /// The names and contents of the files that are written before the program starts.
    pub files: Vec<(String, Vec<u8>)>,
    /// The files to read afterwards. The container learns their names only once the command has
    /// ended.
    pub wanted_files: Vec<String>,
    /// Whether the answer must hold stdout whole. A stream that is not wanted may be of any length.
    pub wants_stdout: bool,
    /// Whether the answer must hold stderr whole.
    pub wants_stderr: bool,
}

impl Input {
    /// Describes the input for a reader, without the name of the code that gets it, and without its
    /// steps.
    pub fn described(&self) -> String {
        match self {
            Self::Call { arguments, .. } | Self::Steps { arguments, .. } => arguments.listed(),
            Self::Command(command) => command.described(),
            Self::Scenario(scenario) => scenario.listed(),
        }
    }
}

impl Arguments {
    /// Gives the value of each argument, with the positional ones first.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let keyword_values = self.kwargs.iter().flat_map(Value::children);
        self.args.children().chain(keyword_values)
    }

    /// Writes the arguments as they would stand in a call, such as `1, "a", key=true`.
    pub fn listed(&self) -> String {
        let mut words: Vec<_> = self.args.children().map(Value::to_json).collect();
        if let Some(Value::Object(fields)) = &self.kwargs {
            for (name, value) in fields {
                words.push(format!("{}={}", name.lossy(), value.to_json()));
            }
        }
        words.join(", ")
    }

    /// Gives the arguments as the fields of a JSON object: `args`, and `kwargs` if there are any.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        let args = ("args", self.args.clone());
        let kwargs = self.kwargs.clone().map(|kwargs| ("kwargs", kwargs));
        std::iter::once(args).chain(kwargs)
    }
}

impl Step {
    /// The name that a `get` step uses to read the object itself.
    pub const ITSELF: &str = ".";
}

impl CommandInput {
    /// Writes a line of arguments, and then a line for each variable, for stdin and for each file.
    fn described(&self) -> String {
        let json = |bytes: &[u8]| tagged::text_or_bytes(bytes).to_json();
        let args: Vec<_> = self.args.iter().map(|arg| json(arg.as_bytes())).collect();
        let mut lines = vec![args.join(" ")];
        for (name, value) in &self.env {
            lines.push(format!("env {name}={}", json(value.as_bytes())));
        }
        if !self.stdin.is_empty() {
            lines.push(format!("stdin {}", json(&self.stdin)));
        }
        for (name, content) in &self.files {
            lines.push(format!("file {name} {}", json(content)));
        }
        lines.join("\n")
    }
}
