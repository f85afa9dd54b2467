//! A named group of cases, and the part that it plays in the verdict.

use super::case::Case;
use super::generate::Generate;
use super::judge::Judge;
use super::reference::Reference;
use super::split_tests::SplitTests;

pub struct Group {
    pub name: String,
    /// A pending group runs, but is no part of the counts or the verdict.
    pub pending: bool,
    /// The written cases. Generated cases are numbered after them.
    pub cases: Vec<Case>,
    pub reference: Option<Reference>,
    pub generate: Option<Generate>,
    pub judge: Option<Judge>,
    /// A group that has tests has no cases. Its tests are found when it runs.
    pub tests: Option<SplitTests>,
}

/// What a group's cases are for. Each kind has a time budget of its own, so that slow cases of one
/// kind cannot cost another kind its answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupKind {
    /// The cases make the counts, and a green rests on them.
    Counted,
    /// The cases are judged, and the judge can block the run or turn it red.
    RequiredJudge,
    /// The cases are judged, and only inform.
    AdvisoryJudge,
    /// The cases are compared, and only inform.
    Pending,
}

impl Group {
    pub fn kind(&self) -> GroupKind {
        if self.pending {
            return GroupKind::Pending;
        }
        match &self.judge {
            Some(judge) if judge.required => GroupKind::RequiredJudge,
            Some(_) => GroupKind::AdvisoryJudge,
            None => GroupKind::Counted,
        }
    }

    /// Counts the written and the generated cases together.
    pub fn size(&self) -> usize {
        let generated = self.generate.as_ref().map_or(0, |generate| generate.count);
        self.cases.len() + generated
    }
}
