//! Tells whether a change affects how the suite runs.

mod node;
mod python;

use holdout_core::plan::SplitTests;
use holdout_protocol::runtime::Language;
use holdout_sandbox::snapshot::Tree;

/// The settings of one suite.
pub(super) enum Settings<'a> {
    Python(&'a SplitTests),
    Node(node::Settings<'a>),
}

impl<'a> Settings<'a> {
    pub(super) fn of(tests: &'a SplitTests, base: &Tree) -> Self {
        match tests.runner.language() {
            Language::Python => Self::Python(tests),
            Language::JavaScript => Self::Node(node::Settings::of(tests, base)),
        }
    }

    /// Tells whether a file's content decides whether it has some, and not only its name.
    pub(super) fn may_be_in(&self, path: &[u8]) -> bool {
        match self {
            Self::Python(_) => python::may_hold_settings(path),
            Self::Node(_) => file_name(path) == "package.json",
        }
    }

    /// `old` and `new` are the contents of a file that they [may be in](Self::may_be_in).
    pub(super) fn are_changed_by(
        &self,
        path: &[u8],
        old: Option<&[u8]>,
        new: Option<&[u8]>,
    ) -> bool {
        match self {
            Self::Python(tests) => python::changes_suite(tests, path, old, new),
            Self::Node(settings) if self.may_be_in(path) => {
                settings.sections(old) != settings.sections(new)
            }
            Self::Node(settings) => settings.include(path),
        }
    }
}

/// Lists the values that an option is given, as the next word or in the same one.
fn option_values<'a>(args: &'a [String], option: &'a str) -> impl Iterator<Item = &'a str> {
    args.iter()
        .enumerate()
        .filter_map(move |(position, word)| match word.strip_prefix(option)? {
            "" => args.get(position + 1).map(String::as_str),
            joined => Some(joined.trim_start_matches('=')),
        })
}

fn file_name(path: &[u8]) -> &str {
    let name = path.rsplit(|&byte| byte == b'/').next();
    name.and_then(|name| str::from_utf8(name).ok())
        .unwrap_or_default()
}
