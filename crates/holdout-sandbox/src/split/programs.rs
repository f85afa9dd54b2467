//! holdout's own programs for each language, and how a container gets them.

use std::collections::BTreeMap;

use holdout_protocol::runtime::Language;
use serde::Serialize;
use serde_json::json;

pub(super) struct Programs {
    /// The command of every container of a split run. It waits for [`Self::order`].
    boot_command: &'static [&'static str],
    /// The path and the source of each program. `build.rs` makes the list.
    files: &'static [(&'static str, &'static str)],
}

const PYTHON: Programs = Programs {
    boot_command: &[
        "python3",
        "-I",
        "-S",
        "-u",
        "-c",
        include_str!("../../workers/split_python/src/boot.py"),
    ],
    files: include!(concat!(env!("OUT_DIR"), "/split_python.rs")),
};

const NODE: Programs = Programs {
    boot_command: &[
        "node",
        "--input-type=commonjs",
        "--eval",
        include_str!("../../workers/split_node/src/boot.cjs"),
    ],
    files: include!(concat!(env!("OUT_DIR"), "/split_node.rs")),
};

impl Programs {
    pub(super) fn of(language: Language) -> &'static Self {
        match language {
            Language::Python => &PYTHON,
            Language::JavaScript => &NODE,
        }
    }

    pub(super) fn boot_command(&self) -> Vec<String> {
        self.boot_command.iter().map(|&it| it.to_owned()).collect()
    }

    /// Gives the one line that a container is sent.
    pub(super) fn order(&self, job: &impl Serialize) -> Vec<u8> {
        let files: BTreeMap<_, _> = self.files.iter().copied().collect();
        let mut line = json!({ "files": files, "job": job }).to_string();
        line.push('\n');
        line.into_bytes()
    }
}

/// Lists all the code that holdout puts into these containers, with the name of each file.
pub(crate) fn injected_code(language: Language) -> impl Iterator<Item = String> {
    let programs = Programs::of(language);
    let files = programs.files.iter();
    let texts = files.flat_map(|&(path, source)| [path, source]);
    texts.map(str::to_owned).chain(programs.boot_command())
}
