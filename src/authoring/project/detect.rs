//! Chooses a checkout's language, and puts the guesses about the project together.

use holdout_protocol::error::RunError;
use holdout_protocol::runtime::{Language, Runtime};
use holdout_sandbox::snapshot::Checkout;

use super::description::Project;
use super::files::Files;
use super::program::Toolchain;
use super::web::WebApplication;
use super::{node, program, python};

const TEST_FOLDERS: [&str; 4] = ["test", "tests", "spec", "__tests__"];
/// Each glob on the right is listed among the tests if some path matches the pattern on its left.
const TEST_GLOBS: [(&str, &str); 5] = [
    (r"(^|/)test_[^/]*\.py$", "**/test_*.py"),
    (r"_test\.py$", "**/*_test.py"),
    (r"\.py$", "**/conftest.py"),
    (r"\.test\.[cm]?[jt]sx?$", "**/*.test.*"),
    (r"\.spec\.[cm]?[jt]sx?$", "**/*.spec.*"),
];
/// Matches the files at the top of a checkout that hold tests or configure them.
const TOP_TEST_FILES: &str = concat!(
    r"^(tests?\.(py|[cm]?js)|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml",
    r"|package\.json|\.mocharc.*)$",
);

impl Project {
    /// Describes the project in `checkout`. A given `runtime` overrides the guessed one, but a
    /// checkout with neither Node nor Python code is refused either way.
    pub(crate) fn of(checkout: &Checkout, runtime: Option<Runtime>) -> Result<Self, RunError> {
        Self::of_code(checkout, &Files::of(&checkout.work_tree()?), runtime)
    }

    /// Describes the project for the kind of plan that suits it best. Tests that can be split come
    /// before a web application, because they check more than a plan without any case.
    pub(crate) fn guessed(
        checkout: &Checkout,
        language: Option<Runtime>,
    ) -> Result<Self, RunError> {
        let files = Files::of(&checkout.work_tree()?);
        if language.is_none() && is_compiled(&files) {
            return Ok(Self::of_program(&files, None));
        }
        let mut project = Self::of_code(checkout, &files, language)?;
        match WebApplication::find(&files, project.runtime) {
            Some(found) if project.split_suite.is_some() || language.is_some() => {
                project.unused_framework = Some(found.framework);
            }
            Some(found) => found.take_over(&mut project, &files),
            None => {}
        }
        Ok(project)
    }

    /// Describes the project for `runtime: command` or `runtime: http`. `program` overrides the
    /// guess at the program's path.
    pub(crate) fn at_boundary(
        checkout: &Checkout,
        runtime: Runtime,
        program: Option<&str>,
    ) -> Result<Self, RunError> {
        let files = Files::of(&checkout.work_tree()?);
        if runtime.runs_commands() {
            return Ok(Self::of_program(&files, program));
        }
        let mut project = Self::of_any_service(checkout, &files)?;
        if let Some(found) = WebApplication::find(&files, project.runtime) {
            found.take_over(&mut project, &files);
        }
        Ok(project)
    }

    /// Describes the project as a service that `command` starts, in any language.
    pub(crate) fn with_service(
        checkout: &Checkout,
        command: Vec<String>,
        port: u16,
    ) -> Result<Self, RunError> {
        let files = Files::of(&checkout.work_tree()?);
        let mut project = Self::of_any_service(checkout, &files)?;
        WebApplication::given(&files, command, port).take_over(&mut project, &files);
        Ok(project)
    }

    fn of_any_service(checkout: &Checkout, files: &Files) -> Result<Self, RunError> {
        if is_compiled(files) || guess_runtime(files).is_err() {
            return Ok(Self::of_program(files, None));
        }
        Self::of_code(checkout, files, None)
    }

    fn of_program(files: &Files, path: Option<&str>) -> Self {
        let mut project = program::describe(files, path);
        project.test_paths = test_folders(files);
        project
    }

    fn of_code(
        checkout: &Checkout,
        files: &Files,
        runtime: Option<Runtime>,
    ) -> Result<Self, RunError> {
        let guessed_runtime = guess_runtime(files)?;
        let runtime = runtime.unwrap_or(guessed_runtime);
        let mut project = if runtime.loads(Language::Python) {
            python::describe(files)
        } else {
            node::check_package(files)?;
            node::describe(files)
        };
        project.test_paths = test_paths(files);
        project.find_ignored(checkout, files);
        Ok(project)
    }
}

/// Tells whether the project is compiled, and any Python or JavaScript in it only helps.
fn is_compiled(files: &Files) -> bool {
    let packaging = ["package.json", "pyproject.toml", "setup.py", "setup.cfg"];
    let scripts = files.count_ending_in(&[".py", ".js", ".cjs", ".mjs", ".ts"]);
    match program::toolchain(files) {
        _ if packaging.iter().any(|name| files.has(name)) => false,
        Some(Toolchain::Make) => files.count_ending_in(&[".c", ".cc", ".cpp"]) >= scripts,
        toolchain => toolchain.is_some(),
    }
}

/// Goes by the packaging files. Where both languages have one, or neither, it counts source files.
fn guess_runtime(files: &Files) -> Result<Runtime, RunError> {
    let is_node_package = files.has("package.json");
    let is_python_package = ["pyproject.toml", "setup.py", "setup.cfg"]
        .iter()
        .any(|name| files.has(name));
    if is_node_package && !is_python_package {
        return Ok(Runtime::Node);
    }
    if is_python_package && !is_node_package {
        return Ok(Runtime::Python);
    }
    let python_files = files.count_ending_in(&[".py"]);
    let node_files = files.count_ending_in(&[".js", ".cjs", ".mjs", ".ts"]);
    if python_files > node_files {
        Ok(Runtime::Python)
    } else if node_files > 0 {
        Ok(Runtime::Node)
    } else {
        Err(RunError::launcher(
            "The checkout has no Node or Python code.",
            "For any other language, run holdout init with --program or --service: see docs/services.md.",
        ))
    }
}

fn test_folders(files: &Files) -> Vec<String> {
    let is_there = |folder: &&str| files.has_match(&format!("^{folder}/"));
    TEST_FOLDERS
        .into_iter()
        .filter(is_there)
        .map(str::to_owned)
        .collect()
}

fn test_paths(files: &Files) -> Vec<String> {
    let mut paths = test_folders(files);
    for (pattern, glob) in TEST_GLOBS {
        if files.has_match(pattern) {
            paths.push(glob.to_owned());
        }
    }
    paths.extend(files.matching(TOP_TEST_FILES));
    paths
}
