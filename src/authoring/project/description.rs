//! What is known of a project, and the settings of a plan that follow from it.

use holdout_protocol::error::RunError;
use holdout_protocol::runtime::{Language, Runtime};
use holdout_protocol::split::Runner;
use holdout_protocol::value::Value;

use super::program::Program;
use super::web::WebApplication;

/// The keys `from`, `groups` and `add` under `dependencies` in a plan.
#[derive(Default)]
pub(crate) struct Dependencies {
    pub(crate) files: Vec<String>,
    pub(crate) groups: Vec<String>,
    pub(crate) add: Vec<String>,
}

impl Dependencies {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.add.is_empty()
    }
}

pub(crate) struct Project {
    /// The runtime of the project's language, or `command` for a program.
    pub(crate) runtime: Runtime,
    pub(crate) program: Option<Program>,
    /// The application that the plan is to start, in place of loading the code.
    pub(crate) service: Option<WebApplication>,
    /// The framework of an application that a plan could start, and this one does not.
    pub(crate) unused_framework: Option<&'static str>,
    /// The further keys that a plan for a program or a service needs.
    pub(super) more_settings: Vec<(&'static str, Value)>,
    /// The entry point, as a plan's `module` names it.
    pub(crate) module: Option<String>,
    pub(crate) test_command: Option<Vec<String>>,
    /// Paths and globs for the tests, and for the files that configure them.
    pub(crate) test_paths: Vec<String>,
    pub(crate) split_suite: Option<SplitSuite>,
    /// Says why tests that the project has cannot be split.
    pub(crate) why_not_split: Option<String>,
    pub(crate) dependencies: Dependencies,
    /// Whether pytest is among the dependencies.
    pub(crate) has_pytest: bool,
    pub(super) build: Option<Build>,
    /// The path and text of each generated file that the code needs but git ignores.
    pub(crate) generated: Vec<(String, String)>,
    /// The other ignored source files that the code names. They could be secrets, so only their
    /// paths are kept.
    pub(crate) ignored: Vec<String>,
}

/// The keys under `tests` in a group that runs the project's own tests apart from its code.
pub(crate) struct SplitSuite {
    pub(crate) code: Vec<String>,
    pub(super) runner: Runner,
    pub(super) args: Vec<String>,
    /// It is `None` unless unittest can take the place of pytest.
    pub(super) unittest_args: Option<Vec<String>>,
    /// The tests inside `code` that a plan would not know by their names.
    pub(crate) files: Vec<String>,
    /// The scripts among the tests' data, which the code may have to load or run.
    pub(crate) data: Vec<String>,
    /// The variables that the project's own command sets for the runner.
    pub(crate) env: Vec<(String, String)>,
    /// Whether that command goes on to start another runner, or this one again.
    pub(crate) is_partial: bool,
}

/// The step that makes the entry point from the sources.
pub(super) struct Build {
    pub(super) command: Vec<String>,
    pub(super) outputs: Vec<String>,
    pub(super) size_mib: Option<i64>,
}

impl Project {
    pub(super) fn blank(runtime: Runtime) -> Self {
        Self {
            runtime,
            program: None,
            service: None,
            unused_framework: None,
            more_settings: Vec::new(),
            module: None,
            test_command: None,
            test_paths: Vec::new(),
            split_suite: None,
            why_not_split: None,
            dependencies: Dependencies::default(),
            has_pytest: false,
            build: None,
            generated: Vec::new(),
            ignored: Vec::new(),
        }
    }

    /// Gives the keys and values that a plan for this project needs beside its image and groups.
    pub(crate) fn settings(&self) -> Vec<(&'static str, Value)> {
        let runtime = if self.service.is_some() {
            "http"
        } else if self.runtime.runs_commands() {
            "command"
        } else if self.runtime.loads(Language::Python) {
            "python"
        } else {
            "node"
        };
        let mut settings = vec![("runtime", runtime.into())];
        settings.extend(self.service.iter().map(|it| ("service", it.setting())));
        settings.extend(self.more_settings.iter().cloned());
        if let Some(build) = &self.build {
            settings.push(("build", build.setting()));
        }
        if !self.generated.is_empty() {
            let files = self
                .generated
                .iter()
                .map(|(path, text)| (path.as_str(), text.as_str().into()));
            settings.push(("files", Value::object(files)));
        }
        settings
    }

    /// Gives those settings for a program or a service, with the packages that they need.
    pub(crate) fn settings_of_new_plan(&self) -> Result<Vec<(&'static str, Value)>, RunError> {
        if self.service.is_none() && !self.runtime.runs_commands() {
            return Err(RunError::launcher(
                "No web application was found.",
                "Write its plan first: holdout init --boundary http --service COMMAND --port PORT.",
            ));
        }
        let mut settings = self.settings();
        if !self.dependencies.is_empty() {
            let Dependencies { files, groups, add } = &self.dependencies;
            let lists = [("from", files), ("groups", groups), ("add", add)];
            let lists = lists.map(|(key, words)| (key, string_list(words)));
            settings.push(("dependencies", Value::object(lists)));
        }
        Ok(settings)
    }
}

impl SplitSuite {
    /// Gives the runner's name and its arguments. unittest stands in for pytest, if the project
    /// lacks that and unittest will do.
    pub(crate) fn runner(&self, has_pytest: bool) -> (&'static str, &[String]) {
        match &self.unittest_args {
            Some(args) if !has_pytest => (Runner::Unittest.name(), args),
            _ => (self.runner.name(), &self.args),
        }
    }
}

impl Build {
    /// Gives the value of a plan's `build` key.
    fn setting(&self) -> Value {
        let mut fields = vec![
            ("commands", Value::from_iter([string_list(&self.command)])),
            ("outputs", string_list(&self.outputs)),
        ];
        fields.extend(self.size_mib.map(|size| ("size_mib", size.into())));
        Value::object(fields)
    }
}

pub(super) fn string_list(words: &[String]) -> Value {
    words.iter().map(|word| word.as_str().into()).collect()
}
