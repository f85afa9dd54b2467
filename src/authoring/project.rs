//! What can be told of a Node or Python project from its files. Nothing of it is run.

use std::collections::BTreeMap;

use holdout_protocol::error::RunError;
use holdout_protocol::runtime::{Language, Runtime};
use holdout_sandbox::snapshot::{Checkout, Tree};
use regex::Regex;

use super::mutants::is_auxiliary;

const SMALL_BYTES: u64 = 256 << 10;
/// Files that a packaging tool writes. Any other ignored file could be a secret, so it is only named.
const GENERATED: &str = r"(^|/)_*(version|about)_*\.(py|[cm]?js|ts|json)$";

pub(crate) struct Project {
    pub(crate) runtime: Runtime,
    pub(crate) module: Option<String>,
    pub(crate) test_command: Option<Vec<String>>,
    /// The tests, and what configures them.
    pub(crate) test_paths: Vec<String>,
    /// The files that say what to install, and the command that does it.
    pub(crate) install: Option<(Vec<String>, String)>,
    /// The command that makes the module, and the folder that it fills.
    pub(crate) build: Option<(Vec<String>, String)>,
    /// Ignored files that the code needs, with their text.
    pub(crate) generated: Vec<(String, String)>,
    /// Other ignored source files that the code names.
    pub(crate) ignored: Vec<String>,
}

struct Files(BTreeMap<String, String>);

impl Project {
    pub(crate) fn of(checkout: &Checkout, runtime: Option<Runtime>) -> Result<Self, RunError> {
        let tree = checkout.work_tree()?;
        let files = Files::of(&tree);
        let has_python = ["pyproject.toml", "setup.py", "setup.cfg"]
            .iter()
            .any(|name| files.has(name));
        let count = |ends: &[&str]| {
            files
                .0
                .keys()
                .filter(|path| ends.iter().any(|end| path.ends_with(end)))
                .count()
        };
        let runtime = runtime.unwrap_or(match (files.has("package.json"), has_python) {
            (true, false) => Runtime::Node,
            (false, true) => Runtime::Python,
            _ if count(&[".py"]) > count(&[".js", ".cjs", ".mjs", ".ts"]) => Runtime::Python,
            _ if count(&[".js", ".cjs", ".mjs", ".ts"]) > 0 => Runtime::Node,
            _ => {
                return Err(RunError::launcher(
                    "The checkout has no Node or Python code.",
                    "Write a command plan: see docs/plans.md.",
                ));
            }
        });
        let mut project = if runtime.loads(Language::Python) {
            files.python()
        } else {
            files.node()
        };
        project.test_paths = files.test_paths();
        project.find_ignored(checkout, &files);
        Ok(project)
    }

    /// Looks only in folders that have source files, and for names that those mention.
    fn find_ignored(&mut self, checkout: &Checkout, files: &Files) {
        let is_source = |path: &str| {
            super::mutants::Grammar::of(path).is_some_and(|language| {
                (language == super::mutants::Grammar::Python)
                    == (self.runtime.loads(Language::Python))
            })
        };
        let sources: Vec<_> = files
            .0
            .iter()
            .filter(|(path, _)| is_source(path) && !is_auxiliary(path))
            .collect();
        let folders: std::collections::BTreeSet<_> = sources
            .iter()
            .map(|(path, _)| &path[..path.rfind('/').map_or(0, |end| end + 1)])
            .collect();
        for folder in folders {
            for item in std::fs::read_dir(checkout.root().join(folder))
                .into_iter()
                .flatten()
                .flatten()
            {
                let name = item.file_name().to_string_lossy().into_owned();
                let (path, stem) = (
                    format!("{folder}{name}"),
                    name.split('.').next().unwrap_or_default(),
                );
                let is_small_file = item
                    .metadata()
                    .is_ok_and(|found| found.is_file() && found.len() <= SMALL_BYTES);
                let is_code = is_source(&path)
                    || (self.runtime.loads(Language::JavaScript) && path.ends_with(".json"));
                if !is_small_file
                    || !is_code
                    || files.has(&path)
                    || !sources
                        .iter()
                        .any(|(_, text)| matches(&format!(r"\b{}\b", regex::escape(stem)), text))
                {
                    continue;
                }
                match std::fs::read_to_string(item.path())
                    .ok()
                    .filter(|_| matches(GENERATED, &path))
                {
                    Some(text) => self.generated.push((path, text)),
                    None => self.ignored.push(path),
                }
            }
        }
        self.generated.sort();
        self.ignored.sort();
    }

    fn blank(runtime: Runtime) -> Self {
        let (test_paths, generated, ignored) = Default::default();
        Self {
            runtime,
            module: None,
            test_command: None,
            test_paths,
            install: None,
            build: None,
            generated,
            ignored,
        }
    }
}

impl Files {
    /// Every path, and the text of those that are small.
    fn of(tree: &Tree) -> Self {
        let text = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes)
                .trim_start_matches('\u{feff}')
                .to_owned()
        };
        let mut files: BTreeMap<_, _> = tree
            .listing()
            .after(b"")
            .map(|path| (text(path), String::new()))
            .collect();
        let is_wanted = |path: &[u8], size| {
            size <= SMALL_BYTES
                && (!path.contains(&b'/') || super::mutants::Grammar::of(&text(path)).is_some())
        };
        files.extend(
            tree.contents(is_wanted)
                .map(|(path, content)| (text(path), text(&content))),
        );
        Self(files)
    }

    fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    fn text(&self, path: &str) -> &str {
        self.0.get(path).map_or("", String::as_str)
    }

    fn matching(&self, pattern: &str) -> Vec<String> {
        Regex::new(pattern)
            .map(|pattern| {
                self.0
                    .keys()
                    .filter(|path| pattern.is_match(path))
                    .cloned()
                    .collect()
            })
            .unwrap_or_default()
    }

    fn test_paths(&self) -> Vec<String> {
        let folders = ["test", "tests", "spec", "__tests__"]
            .into_iter()
            .filter(|folder| !self.matching(&format!("^{folder}/")).is_empty());
        let patterns = [
            (r"(^|/)test_[^/]*\.py$", "**/test_*.py"),
            (r"_test\.py$", "**/*_test.py"),
            (r"\.py$", "**/conftest.py"),
            (r"\.test\.[cm]?[jt]sx?$", "**/*.test.*"),
            (r"\.spec\.[cm]?[jt]sx?$", "**/*.spec.*"),
        ];
        let patterns = patterns
            .into_iter()
            .filter(|(found, _)| !self.matching(found).is_empty())
            .map(|(_, pattern)| pattern);
        let single = self.matching(
            r"^(tests?\.(py|[cm]?js)|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|\.mocharc.*)$",
        );
        folders
            .chain(patterns)
            .map(str::to_owned)
            .chain(single)
            .collect()
    }

    fn python(&self) -> Project {
        let settings = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini"]
            .map(|name| self.text(name))
            .join("\n");
        let named = captured(r#"(?m)^\s*name\s*=\s*["']?([\w.-]+)"#, &settings)
            .unwrap_or_default()
            .replace('-', "_")
            .to_lowercase();
        let mut modules = self.matching(r"^(src/)?\w+(/__init__)?\.py$");
        modules.retain(|path| !is_auxiliary(path));
        let rank = |path: &String| {
            let name = path
                .trim_start_matches("src/")
                .trim_end_matches(".py")
                .trim_end_matches("/__init__")
                .to_owned();
            (
                name != named,
                !named.contains(&name),
                !path.contains("__init__"),
                name,
            )
        };
        let tests = self.matching(r"(^|/)(test[^/]*|[^/]*_test)\.py$");
        let uses_unittest = tests
            .iter()
            .any(|path| self.text(path).contains("unittest"));
        let uses_pytest = !uses_unittest
            || tests.iter().any(|path| self.text(path).contains("pytest"))
            || !self.matching(r"conftest\.py$|^pytest\.ini$").is_empty();
        let command = match (
            uses_pytest,
            tests.iter().find_map(|path| path.split_once('/')),
        ) {
            (true, _) => "python3 -m pytest".to_owned(),
            (false, Some((folder, _))) if !self.has(&format!("{folder}/__init__.py")) => {
                format!("python3 -m unittest discover -s {folder}")
            }
            (false, _) => "python3 -m unittest".to_owned(),
        };
        let mut install = self.python_install();
        if uses_pytest && !tests.is_empty() {
            let (context, command) = install.unwrap_or_default();
            install = Some((
                context,
                [command.as_str(), "pip install pytest"]
                    .join(" && ")
                    .trim_start_matches(" && ")
                    .to_owned(),
            ));
        }
        Project {
            module: modules.iter().map(rank).min().map(|(.., name)| name),
            test_command: (!tests.is_empty()).then(|| words(&command)),
            install,
            ..Project::blank(Runtime::Python)
        }
    }

    /// The dependencies only: an installed copy of the project could stand in for the candidate.
    fn python_install(&self) -> Option<(Vec<String>, String)> {
        let with_lock = |lock: &str, command: &str| {
            self.has(lock).then(|| {
                (
                    vec!["pyproject.toml".to_owned(), lock.to_owned()],
                    command.to_owned(),
                )
            })
        };
        let lists = self.matching(r"^([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt$");
        let declared = captured(
            r"(?ms)^\s*(?:dependencies|install_requires)\s*=\s*\[(.*?)\]\s*,?\s*$",
            &[self.text("pyproject.toml"), self.text("setup.py")].join("\n"),
        );
        let quoted = Regex::new(r#"[#].*|"\w[^"\n]*"|'\w[^'\n]*'"#).ok()?;
        let declared: Vec<_> = quoted
            .find_iter(&declared.unwrap_or_default())
            .filter(|found| !found.as_str().starts_with('#'))
            .map(|found| {
                format!(
                    "'{}'",
                    found.as_str()[1..found.len() - 1].replace('\'', "\"")
                )
            })
            .collect();
        let wanted: Vec<_> = lists
            .iter()
            .map(|list| format!("-r {list}"))
            .chain(declared)
            .collect();
        with_lock("uv.lock", "pip install uv && uv export --frozen --no-emit-project -o r.txt && pip install -r r.txt")
            .or_else(|| {
                with_lock(
                    "poetry.lock",
                    "pip install poetry && POETRY_VIRTUALENVS_CREATE=false poetry install --no-root",
                )
            })
            .or_else(|| (!wanted.is_empty()).then(|| (lists, format!("pip install {}", wanted.join(" ")))))
    }

    fn node(&self) -> Project {
        let package: serde_json::Value =
            serde_json::from_str(self.text("package.json")).unwrap_or_default();
        let script = |name: &str| {
            package["scripts"][name]
                .as_str()
                .filter(|script| !script.contains("no test specified"))
        };
        let in_shell = |script: &str| match script
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b" ./_-".contains(&byte))
        {
            true => words(script),
            false => ["sh", "-c", script].map(str::to_owned).into(),
        };
        let main = package["main"]
            .as_str()
            .or(package["exports"].as_str())
            .unwrap_or("index.js")
            .trim_start_matches("./");
        let output = main
            .split_once('/')
            .map(|(folder, _)| folder)
            .filter(|folder| {
                self.matching(&format!("^{}/", regex::escape(folder)))
                    .is_empty()
            });
        let has_dependencies = ["dependencies", "devDependencies"]
            .iter()
            .any(|key| package[key].as_object().is_some_and(|all| !all.is_empty()));
        let installers = [
            ("package-lock.json", "npm ci --ignore-scripts"),
            (
                "pnpm-lock.yaml",
                "npm install --global pnpm && pnpm install --frozen-lockfile --ignore-scripts",
            ),
            (
                "yarn.lock",
                "yarn install --frozen-lockfile --ignore-scripts",
            ),
            ("package.json", "npm install --ignore-scripts"),
        ];
        let install = installers
            .into_iter()
            .find(|(lock, _)| has_dependencies && self.has(lock))
            .map(|(lock, command)| {
                let context =
                    std::collections::BTreeSet::from(["package.json", lock].map(str::to_owned));
                (
                    context.into_iter().collect(),
                    format!("{command} && ln -s /deps/node_modules /node_modules"),
                )
            });
        let has_tests = !self
            .matching(r"(^test/.*|^test|\.test)\.[cm]?js$")
            .is_empty();
        let only_file = self
            .matching(r"^[^/]+\.[cm]?js$")
            .into_iter()
            .find(|path| !is_auxiliary(path));
        Project {
            module: if self.has("package.json") || self.has("index.js") {
                Some(".".to_owned())
            } else {
                only_file
            },
            test_command: script("test")
                .map(in_shell)
                .or_else(|| has_tests.then(|| words("node --test"))),
            install,
            build: script("build")
                .zip(output)
                .map(|(script, folder)| (in_shell(script), folder.to_owned())),
            ..Project::blank(Runtime::Node)
        }
    }
}

fn words(command: &str) -> Vec<String> {
    command.split_whitespace().map(str::to_owned).collect()
}

fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

fn captured(pattern: &str, text: &str) -> Option<String> {
    Some(Regex::new(pattern).ok()?.captures(text)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_requirements_does_not_hide_the_declared_dependencies() {
        let declared =
            "dependencies = [\n  \"a>=1\", # not \"c\"\n  \"b; python_version < '3.11'\",\n]\n";
        let files = [("pyproject.toml", declared), ("dev.requirements.txt", "")];
        let files = Files(
            files
                .map(|(path, text)| (path.to_owned(), text.to_owned()))
                .into(),
        );
        let (context, command) = files.python_install().unwrap();
        assert_eq!(context, ["dev.requirements.txt"]);
        assert_eq!(
            command,
            r#"pip install -r dev.requirements.txt 'a>=1' 'b; python_version < "3.11"'"#
        );
        assert_eq!(Files(BTreeMap::new()).python_install(), None);
    }
}
