//! Tries a plan on controls, which are programs that are plainly wrong. A control's answers are
//! known without running it, so no container is needed.

use std::collections::BTreeMap;
use std::sync::Arc;

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::plan::Plan;
use holdout_core::{inputs, inspect};
use holdout_protocol::answer::{Answer, CommandResult, Reply};
use holdout_protocol::digest::Digest;
use holdout_protocol::http::{Response, RoundTrip, Scenario, Transcript};
use holdout_protocol::question::{Arguments, CommandInput, Input, Question, Target, Visibility};
use holdout_protocol::text::quoted;
use holdout_protocol::value::Value;

use super::baseline::{Baseline, SoundCase};
use super::result::{Calibration, Control};

/// Generated cases test little if this share of them get the same answer.
const NEARLY_ALL: f64 = 0.9;

/// The digest of the answer to each public written case, by its target and its input's digest.
type PublicTable = BTreeMap<(Arc<Target>, Digest), Digest>;

/// Notes which controls pass each group, and warns of groups whose generated cases test little.
pub(super) fn run(case_set: &CaseSet, baseline: &Baseline, calibration: &mut Calibration) {
    let public_table = public_table(case_set, baseline);
    for cases in baseline
        .sound
        .chunk_by(|left, right| left.id.group == right.id.group)
    {
        let Some(group) = calibration.group_mut(cases[0].id.group) else {
            continue;
        };
        let controls = GroupControls {
            case_set,
            baseline,
            public_table: &public_table,
            constants: constants(case_set, cases),
        };
        group.passing_controls = Control::ALL
            .into_iter()
            .filter(|&control| cases.iter().all(|case| controls.passes(control, case.id)))
            .collect();
        if let Some(warning) = same_answer_warning(case_set.plan(), &group.name, cases) {
            calibration.warnings.push(warning);
        }
    }
}

/// What the controls need in order to answer the cases of one group.
struct GroupControls<'a> {
    case_set: &'a CaseSet,
    baseline: &'a Baseline,
    public_table: &'a PublicTable,
    constants: BTreeMap<&'a Target, Digest>,
}

impl GroupControls<'_> {
    fn passes(&self, control: Control, id: CaseId) -> bool {
        let case = self.case_set.case(id);
        // A control calls no tool, so it fails any case that expects a call.
        let expects_calls = case
            .expected_calls
            .iter()
            .any(|expected| expected.calls.iter().flatten().next().is_some());
        if expects_calls {
            return false;
        }
        let Some(answer) = self.answer(control, &case.question) else {
            return false;
        };
        inspect::passes(case, self.case_set.plan().setting.runtime, answer)
    }

    fn answer(&self, control: Control, question: &Question) -> Option<Answer> {
        let constant = self.constants.get(&*question.target);
        let digest = match control {
            Control::FirstArgument => return Some(echo(&question.input)),
            Control::Constant => constant?,
            Control::PublicTable => self.public_table.get(&table_key(question)).or(constant)?,
        };
        self.baseline.answers.get(digest).cloned()
    }
}

fn public_table(case_set: &CaseSet, baseline: &Baseline) -> PublicTable {
    let mut table = PublicTable::new();
    for case in &baseline.sound {
        let question = &case_set.case(case.id).question;
        if !case.id.is_generated(case_set.plan()) && question.visibility == Visibility::Public {
            table.insert(table_key(question), case.answer);
        }
    }
    table
}

fn table_key(question: &Question) -> (Arc<Target>, Digest) {
    (question.target.clone(), inputs::digest(&question.input))
}

/// Gives the digest of each target's most common answer among `cases`.
fn constants<'a>(case_set: &'a CaseSet, cases: &[SoundCase]) -> BTreeMap<&'a Target, Digest> {
    let mut answers_by_target = BTreeMap::<&Target, Vec<Digest>>::new();
    for case in cases {
        let target = &*case_set.case(case.id).question.target;
        answers_by_target
            .entry(target)
            .or_default()
            .push(case.answer);
    }
    let mut constants = BTreeMap::new();
    for (target, answers) in answers_by_target {
        if let Some((answer, _)) = most_common(answers) {
            constants.insert(target, answer);
        }
    }
    constants
}

/// Gives a warning if nearly all of a group's generated cases get the same answer.
fn same_answer_warning(plan: &Plan, group_name: &str, cases: &[SoundCase]) -> Option<String> {
    let answers: Vec<_> = cases
        .iter()
        .filter(|case| case.id.is_generated(plan))
        .map(|case| case.answer)
        .collect();
    let total = answers.len();
    let (_, count) = most_common(answers)?;
    if total == 1 || (count as f64) < NEARLY_ALL * total as f64 {
        return None;
    }
    let name = quoted(group_name);
    Some(format!(
        "In {name}, {count} of {total} generated inputs get the same answer. Narrow the schemas, \
         or use mutate."
    ))
}

/// Gives the digest that occurs most often, and how often it does.
fn most_common(mut digests: Vec<Digest>) -> Option<(Digest, usize)> {
    digests.sort();
    digests
        .chunk_by(PartialEq::eq)
        .map(|run| (run[0], run.len()))
        .max_by_key(|(_, count)| *count)
}

/// Gives the answer of a program that hands back its first argument, and changes nothing.
fn echo(input: &Input) -> Answer {
    match input {
        Input::Call {
            arguments,
            wants_args,
        } => Answer::Call {
            reply: first_argument(Some(arguments)),
            args_after: wants_args.then(|| Reply::Returned(arguments.args.clone())),
        },
        Input::Steps { steps, .. } => {
            let replies = steps
                .iter()
                .map(|step| first_argument(step.arguments.as_ref()));
            Answer::Steps(replies.collect())
        }
        Input::Command(input) => Answer::Command(Box::new(echo_command(input))),
        Input::Scenario(scenario) => Answer::Scenario(echo_service(scenario)),
    }
}

fn first_argument(arguments: Option<&Arguments>) -> Reply {
    let first = arguments.and_then(|arguments| arguments.args.children().next());
    Reply::Returned(first.cloned().unwrap_or(Value::Null))
}

/// Gives the result of a command that prints its standard input, or else its first argument.
fn echo_command(input: &CommandInput) -> CommandResult {
    let stdout = match input.args.first() {
        Some(arg) if input.stdin.is_empty() => format!("{arg}\n").into_bytes(),
        _ => input.stdin.clone(),
    };
    let mut files = Vec::new();
    for name in &input.wanted_files {
        let given = input
            .files
            .iter()
            .find(|(given_name, _)| given_name == name);
        files.push((name.clone(), given.map(|(_, content)| content.clone())));
    }
    CommandResult {
        exit: 0,
        stdout,
        stderr: Vec::new(),
        files,
    }
}

/// Gives the answer of a service that accepts each request, and sends its body back.
fn echo_service(scenario: &Scenario) -> Transcript {
    let steps = scenario.steps.iter();
    let requests = steps.map_while(|step| step.request.filled(&scenario.variables, 80).ok());
    let trips = requests.map(|request| RoundTrip {
        redirects: Vec::new(),
        time: 0,
        response: Some(Response {
            status: 200,
            message: request.message.clone(),
        }),
        request,
        calls: Vec::new(),
        log: Default::default(),
    });
    Transcript {
        is_disturbed: false,
        trips: trips.collect(),
    }
}
