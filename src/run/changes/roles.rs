//! Tells what each changed file is to the plan.

use std::collections::{BTreeSet, HashMap, HashSet};

use holdout_core::changes::FileRole;
use holdout_core::plan::{ImageSource, Plan, SplitTests};
use holdout_protocol::runtime::Language;
use holdout_sandbox::snapshot::{FileChange, Found, Listing, Tree};
use memchr::memmem;

use super::settings::Settings;
use crate::packages::changed_list_files;

/// The largest file whose content is looked at.
const MAX_BYTES: u64 = 4 << 20;
const PROSE_ENDINGS: [&str; 3] = [".md", ".rst", ".adoc"];
const PROSE_FOLDERS: [&str; 3] = [".github/", "doc/", "docs/"];

type Contents<'a> = HashMap<&'a [u8], Vec<u8>>;

pub(super) struct Roles<'a> {
    plan: &'a Plan,
    /// The groups whose tests come from the repository.
    suites: Vec<&'a SplitTests>,
    settings: Vec<Settings<'a>>,
    base_listing: Listing,
    old_settings: Contents<'a>,
    new_settings: Contents<'a>,
    /// The changed files that have doctests, or had some, if the suite runs any.
    with_doctests: HashSet<&'a [u8]>,
    /// The files that list the dependencies, if the candidate's list is not the base's.
    list_files: BTreeSet<String>,
}

impl<'a> Roles<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        base: &'a Tree,
        head: &'a Tree,
        changes: &[FileChange],
    ) -> Self {
        let suites: Vec<_> = plan
            .split_tests()
            .map(|(_, tests)| tests)
            .filter(|tests| tests.hidden.is_none())
            .collect();
        let settings: Vec<_> = suites.iter().map(|it| Settings::of(it, base)).collect();
        let is_settings =
            |path: &[u8], size| size <= MAX_BYTES && settings.iter().any(|it| it.may_be_in(path));
        let old_settings: Contents<'_> = base.contents(is_settings).collect();
        let new_settings: Contents<'_> = head.contents(is_settings).collect();

        let words = suites
            .iter()
            .flat_map(|tests| &tests.args)
            .map(String::as_bytes);
        let texts = old_settings.values().chain(new_settings.values());
        let runs_doctests = plan.setting.runtime.loads(Language::Python)
            && words
                .chain(texts.map(Vec::as_slice))
                .any(|text| memmem::find(text, b"doctest").is_some());
        let changed: HashSet<_> = changes.iter().map(|change| &change.path[..]).collect();
        let is_searched =
            |path: &[u8], size| runs_doctests && size <= MAX_BYTES && changed.contains(path);
        let with_doctests = base
            .contents(is_searched)
            .chain(head.contents(is_searched))
            .filter(|(_, content)| memmem::find(content, b">>> ").is_some())
            .map(|(path, _)| path)
            .collect();
        Self {
            plan,
            suites,
            settings,
            base_listing: base.listing(),
            old_settings,
            new_settings,
            with_doctests,
            list_files: plan
                .dependencies
                .iter()
                .flat_map(|dependencies| changed_list_files(dependencies, base, head))
                .collect(),
        }
    }

    pub(super) fn of(&self, change: &FileChange) -> BTreeSet<FileRole> {
        let path = &change.path[..];
        let any_suite =
            |holds: &dyn Fn(&SplitTests) -> bool| self.suites.iter().any(|it| holds(it));
        let is_test = any_suite(&|tests| tests.is_test(path));
        let is_code = any_suite(&|tests| tests.is_code(path));
        let old = self.old_settings.get(path).map(Vec::as_slice);
        let new = self.new_settings.get(path).map(Vec::as_slice);
        // A link or a huge file could hold any setting.
        let is_unread = change.is_there && new.is_none();
        let is_setting = self.settings.iter().any(|settings| {
            (is_unread && settings.may_be_in(path)) || settings.are_changed_by(path, old, new)
        });
        let has_doctests = !self.suites.is_empty() && self.with_doctests.contains(path);
        let is_new_module = is_code && !change.was_there && self.is_top_level_module(path);
        let is_context = matches!(&self.plan.image,
            ImageSource::Built(recipe) if !recipe.context_from_candidate && recipe.context.matches(path));
        let roles = [
            (FileRole::Test, is_test),
            (FileRole::Setting, is_setting),
            (
                FileRole::TestInput,
                !is_test && (has_doctests || is_new_module),
            ),
            (FileRole::Context, is_context),
            (
                FileRole::Dependencies,
                self.list_files.contains(&*String::from_utf8_lossy(path)),
            ),
            (FileRole::Prose, !is_code && is_prose(path)),
        ];
        let held = roles.into_iter().filter(|(_, holds)| *holds);
        held.map(|(role, _)| role).collect()
    }

    /// Tells whether a path is of a module outside all of the base's packages. Its name could be
    /// that of a library which the tests import.
    fn is_top_level_module(&self, path: &[u8]) -> bool {
        let path = String::from_utf8_lossy(path);
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        let is_package =
            |folder| self.base_listing.find(&format!("{folder}/__init__.py")) != Found::Nothing;
        path.ends_with(".py") && !folders.any(is_package)
    }
}

fn is_prose(path: &[u8]) -> bool {
    let path = String::from_utf8_lossy(path);
    // Deeper in the tree, such a file may well be a template.
    (!path.contains('/') && PROSE_ENDINGS.iter().any(|ending| path.ends_with(ending)))
        || PROSE_FOLDERS.iter().any(|folder| path.starts_with(folder))
}
