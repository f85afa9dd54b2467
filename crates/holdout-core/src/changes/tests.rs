//! Tests are told as `FILE::NAME=SP`, where S and P are the split and the plain outcome: `p` passes,
//! `f` fails, `s` is skipped and `m` is missing. `FILE=mf` is a file that cannot be collected.

use std::collections::BTreeSet;

use holdout_protocol::digest::Digest;
use holdout_protocol::split::TestOutcome;

use super::*;
use crate::evidence::FoundTest;

const PIN: Digest = Digest([1; 32]);

fn files(count: usize) -> Vec<ChangedFile> {
    let file = |number: usize| ChangedFile {
        path: number.to_string(),
        edit: Edit::Changed,
        state: Digest::of(&number.to_be_bytes()).to_string(),
        roles: BTreeSet::new(),
    };
    (0..count).map(file).collect()
}

#[test]
fn a_digest_finds_its_files_among_others_and_only_as_they_were() {
    for (count, step) in [(1, 1), (500, 1), (300, 100), (40, 4)] {
        let mut all = files(count);
        let positions: Vec<_> = (0..count).step_by(step).collect();
        let chosen: Vec<_> = all.iter().step_by(step).collect();
        for scope in [Scope::Files, Scope::Code] {
            let digest = ApprovalDigest::of(PIN, scope, &chosen);
            let read: ApprovalDigest = digest.to_string().to_uppercase().parse().unwrap();
            assert_eq!(read.find(PIN, &all), Some((scope, positions.clone())));
        }
        if count <= 40 {
            let digest = ApprovalDigest::of(PIN, Scope::Code, &chosen);
            assert_eq!(digest.find(Digest([2; 32]), &all), None);
            assert_eq!(digest.find(PIN, &all[1..]), None);
            all[0].state = Digest::of(b"edited").to_string();
            assert_eq!(digest.find(PIN, &all), None);
        }
    }
}

fn tests(words: &str) -> Vec<FoundTest> {
    let outcome = |letter| match letter {
        b'p' => TestOutcome::Passed,
        b'f' => TestOutcome::Failed,
        b's' => TestOutcome::Skipped,
        _ => TestOutcome::Missing,
    };
    let test = |word: &str| {
        let (id, letters) = word.split_once('=').unwrap();
        FoundTest {
            id: id.to_owned(),
            file: id.split("::").next().unwrap().to_owned(),
            line: None,
            is_excluded: false,
            split: outcome(letters.as_bytes()[0]),
            plain: outcome(letters.as_bytes()[1]),
            reason: String::new(),
            must_pass: Vec::new(),
        }
    };
    words.split_whitespace().map(test).collect()
}

/// Says how each test counts when the file `t` is approved, and `u` is not.
fn sorts(scope: Scope, [on_base, on_trusted, discovered]: [&str; 3]) -> String {
    let approved = ApprovedTests {
        on_base: &tests(on_base),
        on_trusted: &tests(on_trusted),
        discovered: &tests(discovered),
        source_of: &|_| "def test_c(): pass".to_owned(),
        is_approved: &|file| file == "t",
        is_approved_with_code: &|file| file == "t" && scope == Scope::Code,
    };
    let listed = approved.list().into_iter();
    let words: Vec<_> = listed
        .map(|test| format!("{}={:?}", test.id, test.sort()))
        .collect();
    words.join(" ")
}

#[test]
fn an_approved_test_is_a_case_whatever_the_base_does_with_it() {
    let runs = [
        "t::a=pp t::old=ff t::gone=pp",
        "t::a=ff t::old=ff t::new=ff",
        "",
    ];
    assert_eq!(
        sorts(Scope::Files, runs),
        "t::a=Split t::old=LeftOut t::new=Split"
    );
    assert_eq!(
        sorts(Scope::Code, runs),
        "t::a=Split t::old=LeftOut t::new=LeftOut"
    );
}

#[test]
fn a_test_that_an_approved_file_no_longer_skips_is_a_case() {
    let runs = ["t::a=ss u::b=ss", "t::a=ff u::b=ff", ""];
    assert_eq!(sorts(Scope::Files, runs), "t::a=Split u::b=LeftOut");
}

#[test]
fn approved_code_may_move_a_test_into_one_process_but_may_not_break_it() {
    let runs = [
        "u::a=pp u::b=pp u::c=fp",
        "u::a=fp u::b=ff u::c=ff u::new=ff",
        "",
    ];
    assert_eq!(
        sorts(Scope::Code, runs),
        "u::a=InProcess u::b=Split u::c=InProcess u::new=Split"
    );
}

#[test]
fn the_candidate_cannot_make_a_file_vanish_that_trusted_code_cannot_import() {
    let on_base = "u::b=pp";
    let listed = |on_trusted, discovered| sorts(Scope::Code, [on_base, on_trusted, discovered]);
    assert_eq!(
        listed("t=mf u::b=pp", "t::test_c=mm u::d=mm"),
        "u::b=Split t::test_c=Split"
    );
    for discovered in ["", "t=mf", "t=ms"] {
        assert_eq!(listed("t=mf u::b=pp", discovered), "u::b=Split t=Split");
    }
    assert_eq!(listed(".=mf", "t::test_c=mm"), "t::test_c=Split u::b=Split");
    let shrunk = ["t::a[1]=pp t::a[2]=pp", "t=mf", "t::a[1]=mm"];
    assert_eq!(
        sorts(Scope::Files, shrunk),
        "t::a[1]=Split t::a[2]=Split t=Split"
    );
}

#[test]
fn a_list_of_tests_that_the_code_could_shorten_cannot_pass_until_the_code_is_approved() {
    for discovered in [
        "t::test_c[1]=mm",
        "t::test_d=mm",
        "t::test_c=mm t::test_d=mm",
    ] {
        let listed = sorts(Scope::Files, ["", "t=mf", discovered]);
        assert!(listed.ends_with(" t=Split"), "{listed}");
    }
    for (own, scope) in [
        ("t::test_a=pp", Scope::Files),
        ("t::test_a[1]=pp", Scope::Code),
    ] {
        let on_base = tests("t::test_a=pp u::b=pp");
        let review = review_from(&on_base, ["t::test_a=ff u::b=pp", "t=mf", own]);
        assert_eq!(review.offer, Some(scope));
    }
}

/// Reviews a change to the file `t`. The runs are of the base's tests on the candidate, and of the
/// own tests on the base and on the candidate.
fn review(runs: [&str; 3]) -> TestReview {
    review_from(&tests("t::a=pp t::broken=ff u::b=pp"), runs)
}

fn review_from(on_base: &[FoundTest], runs: [&str; 3]) -> TestReview {
    let [on_candidate, own_on_base, own_on_candidate] = runs;
    let is_changed = |file: &str| file == "t" && !own_on_base.is_empty();
    Reviewer {
        on_base,
        counted: on_base,
        on_candidate: &tests(&format!("{on_candidate} t::broken=ff")),
        own: &OwnRun {
            on_base: tests(own_on_base),
            on_candidate: tests(own_on_candidate),
        },
        source_of: &|_| "def test_a(): pass".to_owned(),
        is_touched: &is_changed,
        is_changed: &is_changed,
        has_unapproved_tests: !own_on_base.is_empty(),
        has_guarded_file: false,
    }
    .review()
}

#[test]
fn the_smallest_approval_that_clears_a_change_is_offered() {
    use EffectKind::*;
    use Objection::*;
    let same = "t::a=pp u::b=pp";
    let changed = "t::a=ff u::b=pp";
    for (runs, objection, offer, effect) in [
        (
            [same, "t::a=pp t::c=ff", "t::a=pp t::c=pp"],
            None,
            None,
            None,
        ),
        (
            [same, "t::a=pp t::broken=ff", "t::a=pp t::broken=ff"],
            None,
            None,
            None,
        ),
        (
            [changed, "t::a=ff", "t::a=pp"],
            None,
            Some(Scope::Files),
            Some(Replaced),
        ),
        (
            [same, "t::c=pp", "t::c=pp"],
            Some(Unapproved),
            Some(Scope::Files),
            Some(Removed),
        ),
        (
            [same, "t::a=ss", "t::a=ss"],
            Some(Unapproved),
            Some(Scope::Files),
            Some(LeftOut),
        ),
        (
            [changed, "t::a=ff", "t::a=fp"],
            None,
            Some(Scope::Code),
            Some(InProcess),
        ),
        (
            ["t::a=pp u::b=fp", "", ""],
            None,
            Some(Scope::Code),
            Some(InProcess),
        ),
        (
            ["t::a=pp u::b=mm", "", ""],
            None,
            Some(Scope::Code),
            Some(Removed),
        ),
        (
            [same, "t::a=pp t::c=ff", "t::a=pp t::c=ff"],
            Some(OwnTestFailed),
            Some(Scope::Code),
            Some(LeftOut),
        ),
        // No approval excuses a plain regression, or a file that cannot be imported.
        (["t::a=pp u::b=ff", "", ""], None, None, None),
        (["t::a=pp u::b=pf", "", ""], None, None, None),
        (
            [changed, "t::a=pp", "t::a=ff"],
            Some(OwnTestFailed),
            None,
            None,
        ),
        ([same, "t=mf", "t=mf"], Some(OwnTestFailed), None, None),
    ] {
        let review = review(runs);
        assert_eq!(
            (review.objection(), review.offer),
            (objection, offer),
            "{runs:?}"
        );
        if offer.is_some() {
            assert_eq!(review.offered.first().map(|it| it.kind), effect, "{runs:?}");
            assert!(!review.is_beyond_approval);
        }
    }
}

#[test]
fn a_new_row_that_renumbers_the_others_removes_no_test() {
    let before = "t::a[row0-1]=pp t::a[row1-2]=pp t::a[row2-2]=pp";
    for (after, removes_test) in [
        (
            "t::a[row0-5]=pp t::a[row1-1]=pp t::a[row2-2]=pp t::a[row3-2]=pp",
            false,
        ),
        ("t::a[row0-5]=pp t::a[row1-1]=pp t::a[row2-2]=pp", true),
        (
            "t::a[row0-5]=pp t::a[row1-1]=ss t::a[row2-2]=pp t::a[row3-2]=pp",
            true,
        ),
        ("t::a[row0-5]=pp t::a[row1-2]=pp t::a[row2-2]=pp", true),
        ("t::b[row0-1]=pp t::a[row1-2]=pp t::a[row2-2]=pp", true),
    ] {
        let review = review_from(&tests(before), [before, after, after]);
        assert_eq!(review.awaits_approval, removes_test, "{after}");
    }

    let before = "t::a[row0]=ss t::a[row1]=pp";
    let after = "t::a[row0]=pp t::a[row1]=ss t::a[row2]=pp";
    assert!(!review_from(&tests(before), [before, after, after]).awaits_approval);
}

#[test]
fn an_approval_is_still_offered_beside_a_regression_that_it_will_not_clear() {
    let review = review(["t::a=ff u::b=ff", "t::a=ff", "t::a=pp"]);
    assert_eq!(review.offer, Some(Scope::Files));
    assert!(review.is_beyond_approval);
}
