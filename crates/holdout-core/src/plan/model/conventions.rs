//! The names by which each runner's users know their tests, and the options that the runner takes.

use holdout_protocol::split::Runner;

const SCRIPT_ENDINGS: &[&str] = &[".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"];

pub struct Conventions {
    /// The endings of the files that can be imported.
    pub module_endings: &'static [&'static str],
    /// The endings of the other files that show what a test expects: bytecode, or snapshots.
    telling_endings: &'static [&'static str],
    /// A line that imports a module has one of these words.
    pub import_words: &'static [&'static str],
    /// Whether one file of tests can skip those of other files, or give them hooks.
    pub has_global_hooks: bool,
    /// Tells whether a file's name alone says that it holds tests, and is no helper.
    pub is_module_of_tests: fn(&str) -> bool,
    pub(super) tests_anywhere: TestNames,
    /// A package may well have a `testing` or a `test.js` that is part of its own interface.
    pub(super) tests_outside_code: TestNames,
    /// The options whose value is no path of tests, although it may look like one.
    options_with_values: &'static str,
}

pub(super) struct TestNames {
    folders: &'static [&'static str],
    is_file: fn(&str) -> bool,
}

const PYTHON: Conventions = Conventions {
    module_endings: &[".py"],
    telling_endings: &[".pyc", ".pyi"],
    import_words: &["import"],
    has_global_hooks: false,
    is_module_of_tests: is_python_test,
    tests_anywhere: TestNames {
        folders: &["test", "tests"],
        is_file: |name| is_python_test(name) || name == "conftest.py",
    },
    tests_outside_code: TestNames {
        folders: &["testing"],
        is_file: |name| matches!(name, "test.py" | "tests.py" | "pytest.ini"),
    },
    options_with_values: "-c -k -m -p -t --cov --deselect --ignore --rootdir --top-level-directory",
};

const NODE: Conventions = Conventions {
    module_endings: SCRIPT_ENDINGS,
    telling_endings: &[".snap", ".snapshot"],
    import_words: &["import", "require(", "from "],
    has_global_hooks: false,
    is_module_of_tests: is_script_test,
    tests_anywhere: TestNames {
        folders: &[
            "test",
            "tests",
            "__fixtures__",
            "__mocks__",
            "__snapshots__",
            "__tests__",
        ],
        is_file: |name| is_script_test(name.trim_end_matches(".snapshot")) || is_node_config(name),
    },
    tests_outside_code: TestNames {
        folders: &["spec", "specs"],
        is_file: may_be_script_test,
    },
    options_with_values: "-C -r --conditions --env-file --experimental-loader --import --loader \
                          --require --test-concurrency --test-name-pattern --test-reporter \
                          --test-reporter-destination --test-skip-pattern --test-timeout",
};

const JEST: Conventions = Conventions {
    options_with_values: "-c -t -w --config --coverageDirectory --env --maxWorkers --preset \
                          --projects --rootDir --roots --selectProjects --setupFiles \
                          --setupFilesAfterEnv --testEnvironment --testNamePattern \
                          --testPathIgnorePatterns --testTimeout",
    ..NODE
};

const MOCHA: Conventions = Conventions {
    has_global_hooks: true,
    options_with_values: "-f -g -j -n -O -R -r -s -t -u --config --exclude --extension \
                          --fgrep --file --global --globals --grep --ignore --import --jobs \
                          --loader --node-option --package --reporter --reporter-option --require \
                          --retries --slow --timeout --ui",
    ..NODE
};

impl Conventions {
    /// A regular expression that finds the tests in a script of Node's.
    pub const DEFINES_NODE_TESTS: &str = r"(?m)^\s*(await )?(describe|it|suite|test)(\.\w+)?\(";

    pub fn of(runner: Runner) -> &'static Self {
        match runner {
            Runner::Pytest | Runner::Unittest => &PYTHON,
            Runner::Jest => &JEST,
            Runner::Mocha => &MOCHA,
            Runner::Node => &NODE,
        }
    }

    pub fn is_module(&self, path: &[u8]) -> bool {
        has_ending(path, self.module_endings)
    }

    /// Tells whether a file of the tests would show the code what they expect.
    pub fn is_telling(&self, path: &[u8]) -> bool {
        let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        // The code's container compiles the code under these settings.
        let is_config = is_node_config(&String::from_utf8_lossy(name));
        !is_config && (self.is_module(path) || has_ending(path, self.telling_endings))
    }

    pub fn takes_value(&self, option: &str) -> bool {
        let mut options = self.options_with_values.split_whitespace();
        options.any(|known| known == option)
    }
}

impl TestNames {
    /// `folders` is the path of the file's folder.
    pub(super) fn cover(&self, folders: &str, name: &str) -> bool {
        (self.is_file)(name) || folders.split('/').any(|it| self.folders.contains(&it))
    }
}

fn has_ending(path: &[u8], endings: &[&str]) -> bool {
    let mut endings = endings.iter();
    endings.any(|ending| path.ends_with(ending.as_bytes()))
}

fn is_python_test(name: &str) -> bool {
    name.strip_suffix(".py")
        .is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}

fn script_stem(name: &str) -> Option<&str> {
    let mut endings = SCRIPT_ENDINGS.iter();
    endings.find_map(|ending| name.strip_suffix(ending))
}

fn is_script_test(name: &str) -> bool {
    script_stem(name).is_some_and(|stem| stem.ends_with(".test") || stem.ends_with(".spec"))
}

/// Tells whether a file configures a runner of Node's, or the compiler of its tests.
pub fn is_node_config(name: &str) -> bool {
    let starts = [
        "jest.config.",
        "jest.preset.",
        "jest-preset.",
        "babel.config.",
        ".babelrc",
        ".mocharc.",
    ];
    starts.iter().any(|start| name.starts_with(start)) && !name.ends_with(".py")
}

/// Code can have such a name too, as `t-test.js` shows.
fn may_be_script_test(name: &str) -> bool {
    let Some(stem) = script_stem(name.trim_end_matches(".snapshot")) else {
        return false;
    };
    let mut words = stem.split(['-', '_', '.']);
    let is_test = |word| matches!(word, Some("test" | "tests" | "spec"));
    is_test(words.next())
        || is_test(words.next_back())
        || matches!(stem, "jest.setup" | "jest-setup" | "setupTests")
}
