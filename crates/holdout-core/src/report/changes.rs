//! What is said of the pull request's own tests and packages, and of the approvals in force.

use std::collections::BTreeMap;

use holdout_protocol::text::{counted, one_line, shortened};
use serde::Serialize;

use crate::changes::{
    Changes, Edit, Effect, EffectKind, FileRole, OwnTestKind, PackageChanges, TestReview,
};
use crate::plan::Show;
use crate::verdict::Tally;

/// How many tests or files of one kind a summary for people lists.
const LISTED: usize = 20;
const NAME_BYTES: usize = 150;

/// Its texts are escaped. A report has only those fields that are not empty.
#[derive(Default, Serialize)]
pub struct ChangesView {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved: Vec<ApprovedView>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    approved_tests: Effects,
    /// How many cases accept an answer that only approved code gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    approved_cases: Option<usize>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    own_tests: BTreeMap<OwnTestKind, Vec<String>>,
    /// The base's test files that the pull request changes or removes, without an approval.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    edited_tests: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dependencies: Option<PackageChanges>,
}

#[derive(Serialize)]
pub struct ApprovedView {
    digest: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    covers: Vec<String>,
}

/// The IDs of the tests on which an approval has each effect.
pub(super) type Effects = BTreeMap<EffectKind, Vec<String>>;

/// A sentence of the host's, and lines of foreign text that belong under it.
pub(super) type Block = (String, String);

impl ChangesView {
    pub(super) fn of(tally: &Tally) -> Self {
        let details = tally.details();
        let reviews = || details.reviews.iter().map(|(_, review)| review);
        let mut view = Self {
            approved_tests: effects(reviews(), |review| &review.granted),
            dependencies: details.packages.as_ref().map(escaped),
            ..Self::default()
        };
        for test in reviews().flat_map(|review| &review.own) {
            let ids = view.own_tests.entry(test.kind).or_default();
            ids.push(one_line(&test.id));
        }
        if let Some(changes) = &details.changes {
            view.add_files(changes);
        }
        if !view.approved.is_empty() && tally.plan().case_count() > 0 {
            let plan = tally.plan();
            let answers = details.approved_answers.iter();
            let shown = answers.filter(|id| id.is_public(plan) || plan.show > Show::Verdict);
            view.approved_cases = Some(shown.count());
        }
        view
    }

    fn add_files(&mut self, changes: &Changes) {
        for approved in &changes.approvals {
            let files = approved
                .covers
                .iter()
                .filter_map(|&at| changes.files.get(at));
            self.approved.push(ApprovedView {
                digest: one_line(&approved.digest),
                by: approved.by.as_deref().map(one_line),
                covers: files.map(|file| one_line(&file.path)).collect(),
            });
        }
        for (file, scope) in changes.scopes() {
            if file.has(FileRole::Test) && file.edit != Edit::Added && scope.is_none() {
                self.edited_tests.push(one_line(&file.path));
            }
        }
    }

    pub(super) fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for ApprovedView { digest, by, covers } in &self.approved {
            let by = by.as_deref().unwrap_or("The launcher");
            let files = counted(covers.len(), "file");
            let title = format!("{by} approved {files}, as {}.", shortened(digest, 64));
            blocks.push((title, listed(covers)));
        }
        blocks.extend(effect_blocks("Approved", &self.approved_tests));
        if let Some(count @ 1..) = self.approved_cases {
            let cases = counted(count, "case");
            let title = format!("Approved: an answer that differs from the base's, in {cases}.");
            blocks.push((title, String::new()));
        }
        for (kind, ids) in &self.own_tests {
            let what = match kind {
                OwnTestKind::Failed => "that fail",
                OwnTestKind::ShowsChange => "that fail on the base and pass now",
                OwnTestKind::PassesOnBoth => "that pass on the base too",
                OwnTestKind::NotSplit => "that may not run split",
                OwnTestKind::Skipped => "that are skipped",
            };
            let title = format!("Tests of this change {what}: {}", ids.len());
            blocks.push((title, listed(ids)));
        }
        if !self.edited_tests.is_empty() {
            let title = "This change edits these tests. The base's version of them was run.";
            blocks.push((title.to_owned(), listed(&self.edited_tests)));
        }
        blocks.extend(self.dependencies.iter().flat_map(package_blocks));
        blocks
    }
}

fn escaped(packages: &PackageChanges) -> PackageChanges {
    let escape = |names: &[String]| names.iter().map(|name| one_line(name)).collect();
    PackageChanges {
        added: escape(&packages.added),
        removed: escape(&packages.removed),
        changed: escape(&packages.changed),
        resolved: escape(&packages.resolved),
    }
}

fn package_blocks(packages: &PackageChanges) -> Vec<Block> {
    let kinds = [
        ("that this change adds", &packages.added),
        ("that this change removes", &packages.removed),
        ("whose version changes", &packages.changed),
    ];
    let mut blocks = Vec::new();
    for (what, names) in kinds.into_iter().filter(|(_, names)| !names.is_empty()) {
        blocks.push((format!("Packages {what}: {}", names.len()), listed(names)));
    }
    // Every run of a project without a lock has these, so they share one line.
    if !packages.resolved.is_empty() {
        let count = packages.resolved.len();
        let title = format!("Packages that no lock names, as this run chose them: {count}");
        let line = shortened(&packages.resolved.join(", "), LISTED * NAME_BYTES);
        blocks.push((title, line));
    }
    blocks
}

pub(super) fn effects<'a>(
    reviews: impl Iterator<Item = &'a TestReview>,
    pick: impl Fn(&TestReview) -> &Vec<Effect>,
) -> Effects {
    let mut effects = Effects::new();
    for effect in reviews.flat_map(pick) {
        let ids = effects.entry(effect.kind).or_default();
        ids.push(one_line(&effect.id));
    }
    effects
}

pub(super) fn effect_blocks(start: &str, effects: &Effects) -> impl Iterator<Item = Block> {
    effects.iter().map(move |(kind, ids)| {
        let what = match kind {
            EffectKind::Replaced => "replaced by this change's version",
            EffectKind::Removed => "removed, or renamed",
            EffectKind::InProcess => "run only in process, where a pass can be forged",
            EffectKind::LeftOut => {
                "left out, for being skipped or for failing on this change's code"
            }
        };
        let tests = counted(ids.len(), "test");
        (format!("{start}: {tests} {what}."), listed(ids))
    })
}

/// Gives the first names, each on a line.
fn listed(names: &[String]) -> String {
    listed_up_to(names, LISTED)
}

pub(super) fn listed_up_to(names: &[String], most: usize) -> String {
    let first = names.iter().take(most);
    let mut lines: Vec<_> = first.map(|name| shortened(name, NAME_BYTES)).collect();
    if names.len() > most {
        let more = names.len() - most;
        lines.push(format!("and {more} more, which the JSON report lists"));
    }
    lines.join("\n")
}
