//! Pins the whole text of the terminal view and of the job summary, for each common kind of run.
//!
//! After a deliberate change of wording, run these tests with `INSTA_UPDATE=always` and review the
//! changes in `snapshots/`.

use std::time::Duration;

use holdout_protocol::answer::{Answer, NoAnswer, Observation, Reply};
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::testing::json;

use self::Behaviour::{Crashes, Passes, Returns};
use super::{PublicView, markdown, terminal};
use crate::cases;
use crate::evidence::{Event, Role};
use crate::plan::Protocol;
use crate::plan::testing::{IMAGE, v1};
use crate::verdict::testing::{Run, asked, plan};

const ELAPSED: Duration = Duration::from_millis(1500);
const SUMMARY_BYTES: usize = 60_000;

/// Every name, argument, expected value, answer and output of a hidden case holds this word.
const HIDDEN_MARK: &str = "classified";

/// Two public cases, then three hidden ones in two groups.
const GROUPS: [&str; 3] = [
    "public: true, cases: [\
        {name: one item, args: [[apple]], expected: {items: [apple], total: 3}}, \
        {name: no items, args: [[]], expected: {items: [], total: 0}}]",
    "cases: [\
        {name: classified name, args: [classified input 1], expected: classified answer 1}, \
        {args: [classified input 2], expected: classified answer 2}]",
    "cases: [{args: [classified input 3], expected: classified answer 3}]",
];

/// The right answer to each case of [`GROUPS`], as JSON.
const RIGHT_ANSWERS: [&str; 5] = [
    r#"{"items": ["apple"], "total": 3}"#,
    r#"{"items": [], "total": 0}"#,
    r#""classified answer 1""#,
    r#""classified answer 2""#,
    r#""classified answer 3""#,
];

const WRONG_PUBLIC: Behaviour = Returns(r#"{"items": ["apple"], "total": 4}"#);
const WRONG_HIDDEN: Behaviour = Returns(r#""classified mistake""#);

/// What the candidate does on one case.
#[derive(Clone, Copy)]
enum Behaviour {
    Passes,
    /// It returns this JSON in place of the right answer.
    Returns(&'static str),
    Crashes,
}

#[test]
fn a_green_run_says_what_a_pass_does_not_cover() {
    assert_snapshots("green", &view("counts", [Passes; 5]));
}

#[test]
fn a_public_failure_is_told_in_full_with_a_diff() {
    let view = view("counts", [WRONG_PUBLIC, Passes, Passes, Passes, Passes]);
    assert_snapshots("public_failure", &view);
}

#[test]
fn hidden_failures_are_told_only_as_far_as_show_allows() {
    for show in ["verdict", "counts", "groups"] {
        let view = view(show, [Passes, Passes, WRONG_HIDDEN, Passes, WRONG_HIDDEN]);
        assert_snapshots(&format!("hidden_failures_show_{show}"), &view);
    }
}

#[test]
fn of_crashed_cases_only_a_public_one_has_its_output_shown() {
    let view = view("groups", [Passes, Crashes, Crashes, Passes, Passes]);
    assert_snapshots("crashed", &view);
}

#[test]
fn a_refused_run_names_the_place_in_the_plan_and_quotes_no_case() {
    let misspelt = "groups: [{name: g, module: a, export: f, cases: [{expcted: classified}]}]";
    let error = v1("node", misspelt).err().unwrap();
    assert_snapshots("refused", &PublicView::refused(Protocol::HoldoutV1, &error));
}

/// Runs the cases of [`GROUPS`] under a setting of `show`, with one behaviour for each case.
fn view(show: &str, behaviours: [Behaviour; 5]) -> PublicView {
    let mut run = Run::start(plan(show, &GROUPS));
    for (event, _) in &mut run.events {
        if let Event::Bound(binding) = event {
            binding.image = IMAGE.to_owned();
        }
    }
    let ids: Vec<_> = cases::all(&run.plan).collect();
    for (position, id) in ids.into_iter().enumerate() {
        let result = match behaviours[position] {
            Passes => Ok(returned(RIGHT_ANSWERS[position])),
            Returns(value) => Ok(returned(value)),
            Crashes => Err(NoAnswer::Crashed),
        };
        let output = if id.is_public(&run.plan) {
            "adding up the basket\n"
        } else {
            "classified output\n"
        };
        let observation = Observation {
            result,
            ..Observation::unsent(id.visibility(&run.plan), ForeignText::new(output))
        };
        run = run.and(asked(Role::Candidate, id, observation));
    }
    PublicView::of(&run.end(), ELAPSED)
}

fn returned(value: &str) -> Answer {
    Answer::Call {
        reply: Reply::Returned(json(value)),
        args_after: None,
    }
}

/// Compares both renderings with their snapshots. It looks for a leak first, so that updating the
/// snapshots cannot accept one.
#[track_caller]
fn assert_snapshots(name: &str, view: &PublicView) {
    let renderings = [
        ("terminal", terminal::render(view, false)),
        ("markdown", markdown::render(view, SUMMARY_BYTES)),
    ];
    for (renderer, text) in renderings {
        assert!(!text.contains(HIDDEN_MARK), "{text}");
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("{name}_{renderer}"), text);
        });
    }
}
