//! Reads any bytes as a pinned plan, in JSON and in YAML.

use holdout_core::cases;
use holdout_core::inspect;
use holdout_core::plan::syntax::Document;
use holdout_core::plan::{Case, Check, Expectation, Plan, PlanText, Protocol};
use holdout_protocol::answer::{Answer, Reply};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::value::Value;

pub fn check(bytes: &[u8]) {
    let json = checked("plan.json", bytes);
    let yaml = checked("plan.yaml", bytes);
    if let (Some(json), Some(yaml)) = (json, yaml) {
        assert!(
            have_the_same_cases(&json, &yaml),
            "JSON and YAML read one text differently"
        );
    }
}

pub(super) fn read(name: &str, bytes: &[u8]) -> Result<Plan, RunError> {
    Plan::read(
        PlanText::new(name, bytes.to_vec()),
        &Digest::of(bytes).into(),
    )
}

/// Reads the plan in the format that `name` implies, and checks what must hold of every plan that
/// is accepted. Gives `None` for one that is refused.
fn checked(name: &str, bytes: &[u8]) -> Option<Plan> {
    let plan = read(name, bytes)
        .inspect_err(|error| assert_eq!(error.reason, Reason::ManifestInvalid))
        .ok()?;
    let has_cases = plan
        .groups
        .iter()
        .any(|group| !group.pending && group.size() > 0);
    assert!(
        has_cases || plan.groups.is_empty() && plan.suite.is_some(),
        "nothing would be checked"
    );
    for case in plan.cases() {
        passes_with_its_own_values(&plan, case);
    }
    for group in 0..plan.groups.len() {
        draws_inputs(&plan, group);
    }
    survives_being_written_as_json(name, &plan);
    Some(plan)
}

fn passes_with_its_own_values(plan: &Plan, case: &Case) {
    let Expectation::Call {
        check: Check::OneOf(values),
        args_after,
    } = &case.expectation
    else {
        return;
    };
    for value in values {
        let answer = Answer::Call {
            reply: Reply::Returned(value.clone()),
            args_after: args_after.clone().map(Reply::Returned),
        };
        assert!(
            inspect::passes(case, plan.setting.runtime, answer),
            "an expected value fails its own case"
        );
    }
}

fn draws_inputs(plan: &Plan, group: usize) {
    let Some(generator) = cases::generator(plan, group, Digest::of(b"")) else {
        return;
    };
    let draw = || generator.draw(0, 0).map(|draft| draft.input);
    let input = draw();
    assert!(input == draw(), "one seed gave two inputs");
    assert!(input.is_some(), "an accepted plan draws no input");
}

fn survives_being_written_as_json(name: &str, plan: &Plan) {
    let document = Document::parse(&PlanText::new(name, plan.bytes().to_vec()))
        .expect("an accepted plan is a document");
    let text = document.root.to_json();
    // `node-json-rpc-v1` limits a plan's size, and the text grows when aliases are written out.
    if plan.protocol != Protocol::JsonRpc || text.len() <= 256 * 1024 {
        let again =
            read("plan.json", text.as_bytes()).expect("an accepted plan is accepted as JSON");
        assert!(
            have_the_same_cases(plan, &again),
            "the cases changed on the way through JSON"
        );
    }
}

fn have_the_same_cases(one: &Plan, other: &Plan) -> bool {
    let content = |case: &Case| {
        (
            case.name.clone(),
            case.question.clone(),
            Value::object(case.written()),
        )
    };
    one.case_count() == other.case_count()
        && one.cases().map(content).eq(other.cases().map(content))
}
