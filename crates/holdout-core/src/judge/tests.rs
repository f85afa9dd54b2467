//! How the responses of a judge add up to a verdict.

use holdout_protocol::answer::{Answer, Observation, Reply};
use holdout_protocol::digest::Digest;
use holdout_protocol::judge::ProviderKind;
use holdout_protocol::question::Visibility;

use super::blinding::testing::{answer, completion, response_of, setup, sound};
use super::blinding::{Block, Bundle};
use crate::cases;
use crate::cases::CaseId;
use crate::evidence::{Event, EvidenceFlaw, Role};
use crate::verdict::testing::{Run, asked, observation, plan, run};
use crate::verdict::{Decision, Judgement, Tally};

pub const CASE: &str = "good: kind, controls: [{dimension: tone, output: bad tone}]";

type Grader<'a> = &'a mut dyn FnMut(CaseId, usize, &str, &str) -> &'static str;

/// Runs one compared case that ends as `letter`, and a judged group whose first case is public.
pub fn start(show: &str, is_required: bool, letter: &str, outputs: &[&str]) -> Run {
    start_beside("cases: [PUBLIC]", show, is_required, letter, outputs)
}

pub fn start_beside(
    compared: &str,
    show: &str,
    is_required: bool,
    letter: &str,
    outputs: &[&str],
) -> Run {
    let cases: Vec<_> = (0..outputs.len())
        .map(|index| format!("{{{CASE}, public: {}}}", index == 0))
        .collect();
    let judge = format!(
        "judge: {{model: m, rubric: r, dimensions: [tone, length], required: {is_required}}}"
    );
    let run = run(
        plan(
            show,
            &[compared, &format!("{judge}, cases: [{}]", cases.join(","))],
        ),
        letter,
    );
    cases::of_group(&run.plan, 1)
        .zip(outputs)
        .fold(run, |run, (id, &output)| {
            let crashed = observation('c', id.visibility(&run.plan));
            let result = Ok(Answer::Call {
                reply: Reply::Returned(output.into()),
                args_after: None,
            });
            run.and(asked(
                Role::Candidate,
                id,
                if output == "CRASH" {
                    crashed
                } else {
                    Observation { result, ..crashed }
                },
            ))
        })
}

fn response(run: &Run, id: CaseId, round: usize, output: &str, grade: Grader<'_>) -> Event {
    let judge = run.plan.groups[1].judge.as_ref().unwrap();
    let salt = format!("ff{:014x}{round:016x}", id.index);
    let bundle = Bundle::new(
        judge,
        id.planned(&run.plan),
        output,
        &salt,
        &run.plan.secrets,
    )
    .unwrap();
    let answer = answer(
        &bundle.brief(&setup(ProviderKind::Endpoint)),
        |name, text| grade(id, round, name, text),
    );
    Event::JudgeResponded {
        id,
        round,
        salt,
        response: response_of(&completion(&answer)),
    }
}

pub fn ask_judge(mut run: Run, outputs: &[&str], grade: Grader<'_>) -> Run {
    let due = cases::of_group(&run.plan, 1)
        .zip(outputs)
        .filter(|(_, output)| **output != "CRASH" && output.len() <= 16_384);
    for (id, output) in due {
        for round in 0..run.plan.groups[1].judge.as_ref().unwrap().rounds {
            let event = response(&run, id, round, output, grade);
            run = run.and(event);
        }
    }
    run
}

fn judged(is_required: bool, letter: &str, outputs: &[&str]) -> Tally {
    ask_judge(
        start("counts", is_required, letter, outputs),
        outputs,
        &mut |_, _, name, text| sound(name, text),
    )
    .end()
}

#[test]
fn a_judge_can_withhold_a_green_and_never_grant_one() {
    let longest = "x".repeat(16_384);
    let too_long = "x".repeat(16_385);
    for (letter, outputs, decision, if_advisory) in [
        (
            "p",
            ["fine", &longest],
            Decision::Verified,
            Decision::Verified,
        ),
        (
            "p",
            ["fine", "bad length"],
            Decision::Verified,
            Decision::Verified,
        ),
        (
            "p",
            ["fine", "bad tone!"],
            Decision::Red,
            Decision::Verified,
        ),
        ("p", ["fine", &too_long], Decision::Red, Decision::Verified),
        (
            "p",
            ["CRASH", "bad tone!"],
            Decision::Red,
            Decision::Verified,
        ),
        (
            "p",
            ["poor tone", "fine"],
            Decision::Withheld,
            Decision::Verified,
        ),
        (
            "p",
            ["fine", "CRASH"],
            Decision::Withheld,
            Decision::Verified,
        ),
        ("w", ["fine", "fine"], Decision::Red, Decision::Red),
        (
            "c",
            ["fine", "fine"],
            Decision::Incomplete,
            Decision::Incomplete,
        ),
    ] {
        let tally = judged(true, letter, &outputs);
        assert_eq!(
            (tally.decide(), tally.counts().planned),
            (decision, 1),
            "{letter} {:.20}",
            outputs[1]
        );
        assert_eq!(judged(false, letter, &outputs).decide(), if_advisory);
    }
}

#[test]
fn one_blocked_round_silences_the_judge_on_its_group() {
    let outputs = ["bad tone!", "fine"];
    let mut slips = |id: CaseId, round, name: &str, text: &str| {
        if (id.index, round) == (1, 2) {
            "pass"
        } else {
            sound(name, text)
        }
    };
    let tally = ask_judge(start("counts", true, "p", &outputs), &outputs, &mut slips).end();
    let whole = tally.judged_group(1, Visibility::Hidden);
    let public = tally.judged_group(1, Visibility::Public);
    assert_eq!(
        (tally.decide(), whole.block.unwrap().0),
        (Decision::Withheld, Block::PassedControl)
    );
    assert!(
        whole.objections.is_empty()
            && whole
                .cases
                .iter()
                .all(|(_, judgement)| *judgement == Judgement::Blocked)
    );
    assert_eq!(
        (public.block, public.objections.len(), public.cases.len()),
        (None, 1, 1)
    );
    assert!(tally.judge_results().has_blocked(1) && !tally.judge_results().has_blocked(0));
    assert!(!judged(true, "p", &outputs).judge_results().has_blocked(1));
}

#[test]
fn every_round_is_needed_and_the_worst_stands() {
    let mut run = ask_judge(
        start("counts", true, "p", &["mine"]),
        &["mine"],
        &mut |_, _, name, text| sound(name, text),
    );
    run.events.pop();
    assert_eq!(
        run.end().judged_group(1, Visibility::Hidden).block,
        Some((Block::Unheard, ""))
    );
    let mut wavers = |_, round, name: &str, text: &str| match text {
        "mine" => ["pass", "borderline", "fail", "borderline", "pass", "pass"][round],
        _ => sound(name, text),
    };
    assert_eq!(
        ask_judge(
            start("counts", true, "p", &["mine"]),
            &["mine"],
            &mut wavers
        )
        .end()
        .decide(),
        Decision::Red
    );
}

#[test]
fn a_required_group_has_rounds_enough_that_luck_does_not_calibrate() {
    let rounds = |is_required, cases| {
        start("counts", is_required, "p", &vec![""; cases])
            .plan
            .groups[1]
            .judge
            .clone()
            .unwrap()
            .rounds
    };
    assert_eq!(
        [1, 2, 3, 5, 6].map(|cases| rounds(true, cases)),
        [6, 3, 2, 2, 1]
    );
    assert_eq!(rounds(false, 1), 1);
    // The best that a blind judge can do is to pass two of the four.
    for seed in 0_u8..40 {
        let mut calls = 0;
        let mut blind = |_, round: usize, _: &str, _: &str| {
            calls += 1;
            let pair = [0b0011, 0b0101, 0b0110, 0b1001, 0b1010, 0b1100]
                [Digest::of(&[seed, round as u8]).0[0] as usize % 6];
            if pair >> (calls % 4) & 1 == 1 {
                "pass"
            } else {
                "fail"
            }
        };
        let tally = ask_judge(
            start("counts", true, "p", &["bad tone!"]),
            &["bad tone!"],
            &mut blind,
        )
        .end();
        assert_eq!(tally.decide(), Decision::Withheld);
    }
}

#[test]
fn a_response_that_no_run_could_have_had_is_a_flaw() {
    let flaw = |output: &str, edit: fn(&mut CaseId, &mut usize, &mut String)| {
        let run = start("counts", true, "p", &[output]);
        let [first, mut second] = [0, 1].map(|round| {
            response(
                &run,
                CaseId { group: 1, index: 0 },
                round,
                output,
                &mut |_, _, _, _| "pass",
            )
        });
        if let Event::JudgeResponded {
            id, round, salt, ..
        } = &mut second
        {
            edit(id, round, salt);
        }
        run.and(first).and(second).end().flaw()
    };
    assert_eq!(flaw("mine", |_, round, _| *round = 5), None);
    assert_eq!(
        flaw("mine", |_, round, _| *round = 6),
        Some(EvidenceFlaw::ForeignCase)
    );
    assert_eq!(
        flaw("mine", |_, round, _| *round = 0),
        Some(EvidenceFlaw::RepeatedCase)
    );
    assert_eq!(
        flaw("mine", |id, _, _| id.group = 0),
        Some(EvidenceFlaw::ForeignCase)
    );
    assert_eq!(
        flaw("mine", |_, _, salt| *salt = format!("{:0<32}", "ff")),
        Some(EvidenceFlaw::ReusedNonce)
    );
    assert_eq!(flaw("CRASH", |_, _, _| {}), Some(EvidenceFlaw::ForeignCase));
}

#[test]
fn only_the_start_of_a_judges_words_is_kept() {
    let output = format!("bad tone{}", "x".repeat(9000));
    let mut run = ask_judge(
        start("counts", false, "p", &[&output]),
        &[&output],
        &mut |_, _, name, text| sound(name, text),
    );
    if let Some((Event::JudgeResponded { response, .. }, _)) = run.events.last_mut() {
        response.transcript = response
            .transcript
            .replace("So it reads.", &"y".repeat(2000));
    }
    let tally = run.end();
    let (_, objection) = tally.judged_group(1, Visibility::Hidden).objections[0];
    assert_eq!(
        (objection.quote.len(), objection.reason.len()),
        (1000, 1000)
    );
    let tally = ask_judge(
        start("counts", false, "p", &[&output]),
        &[&output],
        &mut |_, _, _, _| "fail",
    )
    .end();
    assert_eq!(
        tally
            .judged_group(1, Visibility::Hidden)
            .block
            .unwrap()
            .1
            .len(),
        8000
    );
}
