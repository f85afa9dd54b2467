//! Lists the programs that resolve and install each language's packages.

use holdout_protocol::runtime::Language;

use crate::workspace::{NODE_PACKAGES, PYTHON_PACKAGES};

pub(super) struct Programs {
    /// The name and the source of each file.
    pub(super) files: &'static [(&'static str, &'static str)],
    pub(super) resolve: &'static [&'static str],
    pub(super) install: &'static [&'static str],
    /// This reads the installation, and loads nothing from it.
    pub(super) survey: &'static [&'static str],
    /// This only waits for the end of its input, and loads no package.
    pub(super) wait: &'static [&'static str],
    /// Where the installed packages are mounted.
    pub(super) folder: &'static str,
}

macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../workers/packages/", $folder, "/", $name)))),+]
    };
}

const PYTHON: Programs = Programs {
    files: files!["python": "archives.py", "host.py", "index.py", "install.py", "locks.py", "resolve.py", "survey.py"],
    resolve: &["python3", "-B", "resolve.py"],
    install: &["python3", "-B", "install.py"],
    survey: &["python3", "-B", "-E", "-S", "survey.py"],
    wait: &["python3", "-I", "-S", "-c", "import sys; sys.stdin.read()"],
    folder: PYTHON_PACKAGES,
};

const NODE: Programs = Programs {
    files: files!["node": "install.cjs", "npm.cjs", "resolve.cjs", "survey.cjs"],
    resolve: &["node", "resolve.cjs"],
    install: &["node", "install.cjs"],
    survey: &["node", "survey.cjs"],
    wait: &["node", "-e", "process.stdin.resume()"],
    folder: NODE_PACKAGES,
};

pub(super) fn of(language: Language) -> &'static Programs {
    match language {
        Language::Python => &PYTHON,
        Language::JavaScript => &NODE,
    }
}

/// Lists all the code that holdout puts into these containers, with the name of each file.
pub(crate) fn injected_code(language: Language) -> impl Iterator<Item = String> {
    let files = of(language).files.iter();
    files.flat_map(|&(name, source)| [name, source].map(str::to_owned))
}
