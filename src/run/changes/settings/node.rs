//! Finds the settings of a Node suite. They are scripts, so they may load any other file.

use std::collections::{BTreeMap, BTreeSet};

use holdout_core::plan::{Conventions, SplitTests, is_node_config};
use holdout_protocol::split::Runner;
use holdout_sandbox::snapshot::Tree;
use regex::Regex;
use serde_json::Value as Json;

use super::{file_name, option_values};

/// The options whose value is a file that the runner loads before any test.
const LOADING_OPTIONS: &str = "-c -r --config --env-file --file --import --loader --package \
                               --require --setupFiles --setupFilesAfterEnv";
const NAME_OF_FILE: &str = r"[\w./-]+";
const MAX_BYTES: u64 = 1 << 20;

pub(in crate::run::changes) struct Settings<'a> {
    tests: &'a SplitTests,
    /// The base's files that the runner loads before any test.
    files: BTreeSet<String>,
    /// The keys of a `package.json` that the runner reads, or that one of `files` may.
    keys: BTreeSet<String>,
}

impl<'a> Settings<'a> {
    pub(super) fn of(tests: &'a SplitTests, base: &Tree) -> Self {
        let own_keys: &[&str] = match tests.runner {
            Runner::Jest => &["jest", "babel"],
            Runner::Mocha => &["mocha"],
            _ => &[],
        };
        let mut settings = Self {
            tests,
            files: BTreeSet::new(),
            keys: own_keys.iter().map(|&key| key.to_owned()).collect(),
        };
        settings.follow_names(base);
        settings
    }

    pub(super) fn include(&self, path: &[u8]) -> bool {
        let name = file_name(path);
        let conventions = self.tests.conventions();
        let is_setup = self.tests.is_test(path)
            && conventions.is_module(path)
            && !(conventions.is_module_of_tests)(name)
            && name.to_lowercase().contains("setup");
        let is_loaded = self.files.contains(&*String::from_utf8_lossy(path));
        is_setup || is_loaded || is_node_config(name) || name == "mocha.opts"
    }

    /// Gives the runner's part of a `package.json`. A file that cannot be read counts whole.
    pub(super) fn sections(&self, content: Option<&[u8]>) -> Vec<(String, Json)> {
        let (text, ..) = encoding_rs::UTF_8.decode(content.unwrap_or(b"{}"));
        match serde_json::from_str::<BTreeMap<String, Json>>(&text) {
            Ok(package) => {
                let sections = package.into_iter();
                sections
                    .filter(|(key, _)| self.keys.contains(key))
                    .collect()
            }
            Err(_) => vec![(String::new(), Json::from(text))],
        }
    }

    /// Starts at the arguments and the runner's own files, and adds each file that one of them names.
    fn follow_names(&mut self, base: &Tree) {
        let (Ok(name_of_file), Ok(defines_tests)) = (
            Regex::new(NAME_OF_FILE),
            Regex::new(Conventions::DEFINES_NODE_TESTS),
        ) else {
            return;
        };
        let texts = self.texts_outside_code(base);
        let options = LOADING_OPTIONS.split_whitespace();
        let given = options.flat_map(|option| option_values(&self.tests.args, option));
        // Each entry is a folder, and a text whose names start there.
        let mut unread = vec![("", given.collect::<Vec<_>>().join(" "))];
        for (path, text) in &texts {
            let name = file_name(path.as_bytes());
            if name == "package.json" {
                let sections = Json::from_iter(self.sections(Some(text.as_bytes())));
                unread.push((folder_of(path), sections.to_string()));
            } else if is_node_config(name) {
                unread.push((folder_of(path), text.clone()));
            }
        }
        while let Some((folder, text)) = unread.pop() {
            let text = text.replace("<rootDir>", ".");
            let words = || name_of_file.find_iter(&text).map(|word| word.as_str());
            if words().any(|word| word.ends_with("/package.json") || word.ends_with("/package")) {
                let keys = words().flat_map(|word| word.split('.'));
                self.keys
                    .extend(keys.filter(|&key| key != "version").map(str::to_owned));
            }
            for word in words().filter(|word| word.contains(['.', '/'])) {
                let Some((path, text)) = self.resolve(&texts, folder, word) else {
                    continue;
                };
                let is_test = self.tests.is_test(path.as_bytes());
                let is_new =
                    !(is_test && defines_tests.is_match(text)) && self.files.insert(path.clone());
                // A file that sets the tests up may load every helper, and those are no settings.
                if is_new && !is_test {
                    unread.push((folder_of(path), text.clone()));
                }
            }
        }
    }

    fn texts_outside_code(&self, base: &Tree) -> BTreeMap<String, String> {
        let is_wanted = |path: &[u8], size| {
            let is_package = file_name(path) == "package.json";
            size <= MAX_BYTES && (is_package || !self.tests.is_code(path))
        };
        let text = |bytes: &[u8]| encoding_rs::UTF_8.decode(bytes).0.into_owned();
        let files = base.contents(is_wanted);
        files
            .map(|(path, content)| (text(path), text(&content)))
            .collect()
    }

    /// Finds the file that a name means. TypeScript's settings are left out, because they are the
    /// code's too, and skip no test.
    fn resolve<'t>(
        &self,
        texts: &'t BTreeMap<String, String>,
        folder: &str,
        name: &str,
    ) -> Option<(&'t String, &'t String)> {
        let mut parts = Vec::new();
        for part in folder.split('/').chain(name.split('/')) {
            match part {
                "" | "." => {}
                ".." => {
                    parts.pop()?;
                }
                part => parts.push(part),
            }
        }
        let stem = parts.join("/");
        let endings = self.tests.conventions().module_endings.iter().copied();
        let candidates = ["", ".json"].into_iter().chain(endings);
        candidates
            .flat_map(|end| [format!("{stem}{end}"), format!("{stem}/index{end}")])
            .find_map(|path| texts.get_key_value(&path))
            .filter(|(path, _)| {
                let name = file_name(path.as_bytes());
                name != "package.json" && !name.starts_with("tsconfig") && !name.ends_with(".md")
            })
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

#[cfg(test)]
mod tests {
    use holdout_core::plan::{Pin, Plan, PlanText};
    use holdout_protocol::digest::Digest;

    use super::*;

    const PACKAGE: &str = "{\"version\": \"1\", \"own\": 5, \"other\": 7,\n\
                           \"jest\": {\"setupFiles\": [\"<rootDir>/test/env\"]}}";

    fn with_settings(check: impl Fn(&Settings<'_>)) {
        let text = format!(
            "{{protocol: holdout-v1, image: i@sha256:{}, runtime: node, groups: \
             [{{name: a, tests: {{runner: jest, code: [src], args: [-c, tools/unit.js]}}}}]}}",
            "a".repeat(64)
        );
        let pin = Pin::from(Digest::of(text.as_bytes()));
        let plan = Plan::read(PlanText::new("plan.yaml", text.into_bytes()), &pin).unwrap();
        let config = "module.exports = {...require('../base'), own: require('../package.json').own, \
                      files: ['../src/a.js', '../test/a.js', '../tsconfig.json']}";
        let mut base = Tree::default();
        for (path, text) in [
            ("package.json", PACKAGE),
            ("tools/unit.js", config),
            ("base.js", "require('./list.json')"),
            ("list.json", ""),
            ("tsconfig.json", ""),
            ("src/a.js", ""),
            ("test/a.js", "it('works', () => {});"),
            ("test/env.js", "require('./helper.js')"),
            ("test/helper.js", ""),
        ] {
            base.add_file(path, text.as_bytes());
        }
        check(&Settings::of(plan.groups[0].tests.as_ref().unwrap(), &base));
    }

    #[test]
    fn a_file_that_the_settings_load_is_one_of_them() {
        with_settings(|settings| {
            for path in
                "tools/unit.js base.js list.json test/env.js a/.babelrc test/setup.js".split(' ')
            {
                assert!(settings.include(path.as_bytes()), "{path}");
            }
            for path in "src/a.js test/a.js test/helper.js tsconfig.json src/setup.js".split(' ') {
                assert!(!settings.include(path.as_bytes()), "{path}");
            }
        });
    }

    #[test]
    fn only_the_sections_of_a_package_that_are_read_count() {
        with_settings(|settings| {
            let sections = |text: &str| settings.sections(Some(text.as_bytes()));
            let differs = |text: String| sections(&text) != sections(PACKAGE);
            assert!(!differs(PACKAGE.replace(['1', '7'], "2")));
            assert!(!differs(format!("\u{feff}{PACKAGE}").replace('\n', "\r\n")));
            assert!(differs(PACKAGE.replace("env", "none")));
            assert!(differs(PACKAGE.replace('5', "6")));
            assert!(differs("{broken".to_owned()));
        });
    }
}
