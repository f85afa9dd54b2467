//! Puts inputs to a group's references, and keeps the answers that a reference gives twice alike.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use holdout_core::cases::{CaseId, ReferenceAnswers};
use holdout_core::inspect::OddNoise;
use holdout_core::inspect::scenarios::{PAUSE, unexpected_server_error, why_no_baseline};
use holdout_core::plan::{Origin, Plan, Reference};
use holdout_protocol::answer::{Answer, Observation, Reply};
use holdout_protocol::error::RunError;
use holdout_protocol::http::Readings;
use holdout_protocol::question::Question;
use holdout_protocol::text::ForeignText;

use super::outcomes::{Answered, Outcomes, Unusable, answer_in, with_only_answer, with_reading};
use super::prepared::{PreparedReferences, Source, sources};
use crate::run::cases::{WorkerPool, WorkerQueue};
use crate::run::parallel::in_parallel;

/// On a generated input, the candidate gets this many times as long as the reference does.
const CANDIDATE_TIME_FACTOR: u32 = 4;

/// The workers of all references, for cases of one visibility. Every group uses the same ones.
pub(crate) struct ReferenceSet {
    members: BTreeMap<Source, Member>,
    /// The first case of each group whose result could not be written.
    unwritable: Mutex<BTreeMap<usize, UnwritableCase>>,
    /// What went wrong with each written scenario that a reference has no usable answer to.
    troubles: Mutex<BTreeMap<CaseId, ForeignText>>,
}

/// One reference, with two sets of workers so that it can be asked twice in different containers.
struct Member {
    pool: Arc<WorkerPool>,
    first: WorkerQueue,
    second: WorkerQueue,
}

struct UnwritableCase {
    id: CaseId,
    /// Why the result could not be written, in a container's words.
    why: ForeignText,
}

/// Inputs that are being answered. The three lists are in the same order.
struct Batch<'a> {
    plan: &'a Plan,
    inputs: Vec<ReferenceAnswers>,
    questions: Vec<Question>,
    outcomes: Vec<Outcomes>,
}

impl ReferenceSet {
    /// Takes over the references' spare workers. Others start only once there is a question.
    pub(crate) fn new(references: &PreparedReferences) -> Self {
        let mut members = BTreeMap::new();
        for (source, loaded) in references.all() {
            let member = Member {
                pool: Arc::clone(&loaded.pool),
                first: WorkerQueue::new(&loaded.pool, loaded.take_spare()),
                second: WorkerQueue::new(&loaded.pool, None),
            };
            members.insert(source.clone(), member);
        }
        Self {
            members,
            unwritable: Mutex::default(),
            troubles: Mutex::default(),
        }
    }

    /// Asks each of the reference's origins these inputs twice. Gives, for each input in order, the
    /// accepted answers or the reason why it cannot be a case.
    pub(crate) async fn answer(
        &self,
        plan: &Plan,
        reference: &Reference,
        inputs: Vec<ReferenceAnswers>,
    ) -> Result<Vec<Result<Answered, Unusable>>, RunError> {
        let members = self.members_of(reference)?;
        let mut batch = Batch::new(plan, reference, inputs);
        for (place, member) in members.iter().enumerate() {
            self.ask_first(member, place, &mut batch).await?;
        }
        for outcomes in &mut batch.outcomes {
            outcomes.reject_unchecked_steps();
        }
        // A service's clock has to read another time, or the time would not be seen to be noise.
        if plan.setting.runtime.sends_requests() {
            tokio::time::sleep(PAUSE).await;
        }
        for (place, member) in members.iter().enumerate() {
            self.ask_again(member, place, &mut batch).await?;
        }
        let answered = std::iter::zip(batch.inputs, batch.outcomes)
            .map(|(input, outcomes)| outcomes.combine(plan, input));
        Ok(answered.collect())
    }

    /// Puts a question that is no case to the first of a reference's origins.
    pub(super) async fn ask_once(
        &self,
        reference: &Reference,
        question: &Question,
    ) -> Result<Observation, RunError> {
        self.members_of(reference)?[0].first.ask(question).await
    }

    /// Tells what went wrong with a written scenario, with what the service sent and printed.
    pub(super) fn trouble_with(&self, id: CaseId) -> Option<ForeignText> {
        self.lock_troubles().get(&id).cloned()
    }

    /// Tells why a result of this group could not be written, in a container's words.
    pub(super) fn why_unwritable(&self, group: usize) -> Option<ForeignText> {
        let unwritable = self.lock_unwritable();
        unwritable.get(&group).map(|case| case.why.clone())
    }

    /// Gives the member for each of a reference's origins, in the plan's order.
    fn members_of(&self, reference: &Reference) -> Result<Vec<&Member>, RunError> {
        let mut members = Vec::new();
        for source in sources(reference) {
            match self.members.get(&source) {
                Some(member) => members.push(member),
                None if source.is_approved => {}
                None => return Err(RunError::bug("a reference was asked before it was copied")),
            }
        }
        Ok(members)
    }

    /// Asks a member every input whose target it has. `place` is its position among the origins.
    async fn ask_first(
        &self,
        member: &Member,
        place: usize,
        batch: &mut Batch<'_>,
    ) -> Result<(), RunError> {
        let positions: Vec<_> = (0..batch.inputs.len())
            .filter(|&at| member.pool.has(&batch.questions[at].target))
            .collect();
        let keep_usable = |asked: usize, observation| {
            let input = &batch.inputs[positions[asked]];
            Ok(self.usable_answer(batch.plan, input, place, observation))
        };
        let questions = batch.questions_at(&positions);
        let answers = member.first.ask_all(&questions, keep_usable).await?;
        for (&at, answer) in positions.iter().zip(answers) {
            batch.outcomes[at].set(place, answer);
        }
        Ok(())
    }

    /// Gives the answer in an observation, if an expectation can be made of it.
    fn usable_answer(
        &self,
        plan: &Plan,
        input: &ReferenceAnswers,
        place: usize,
        observation: Observation,
    ) -> Result<Answer, Unusable> {
        self.note_trouble(plan, input, None, &observation);
        let answer = match answer_in(observation)? {
            Answer::Scenario(seen) if unexpected_server_error(plan, input, &seen).is_some() => {
                return Err(Unusable::ServerError);
            }
            Answer::Scenario(transcript) => Answer::Readings(Readings {
                reference: place,
                transcripts: vec![transcript.without_logs()],
            }),
            answer => answer,
        };
        if with_only_answer(input, &answer).case(plan).is_some() {
            return Ok(answer);
        }
        if matches!(answer, Answer::Readings(_)) {
            return Err(Unusable::Stopped);
        }
        let Some(why) = answer.replies().into_iter().find_map(Reply::why_not_whole) else {
            return Err(Unusable::NoAnswer);
        };
        let id = input.id;
        let mut unwritable = self.lock_unwritable();
        if unwritable.get(&id.group).is_none_or(|first| id < first.id) {
            unwritable.insert(id.group, UnwritableCase { id, why });
        }
        Err(Unusable::Unwritable)
    }

    /// Asks a member again, in other containers and in the reverse order, and rejects each answer
    /// that it does not repeat. An input that cannot be a case anyway is not asked.
    async fn ask_again(
        &self,
        member: &Member,
        place: usize,
        batch: &mut Batch<'_>,
    ) -> Result<(), RunError> {
        let plan = batch.plan;
        let mut positions = Vec::new();
        let mut first_answers = Vec::new();
        for (at, outcomes) in batch.outcomes.iter().enumerate().rev() {
            if let Some(answer) = outcomes.answer_of(place)
                && outcomes.reason_to_drop(plan, &batch.inputs[at]).is_none()
            {
                positions.push(at);
                first_answers.push(answer);
            }
        }
        let compare = |asked: usize, observation| {
            let input = &batch.inputs[positions[asked]];
            let first = first_answers[asked];
            self.note_trouble(plan, input, Some(first), &observation);
            Ok(answer_in(observation).and_then(|again| with_reading(plan, input, first, again)))
        };
        let questions = batch.questions_at(&positions);
        let repeats = member.second.ask_all(&questions, compare).await?;
        let settle = async |asked: usize| match repeats[asked].clone() {
            Ok(answer) => {
                let input = &batch.inputs[positions[asked]];
                settle_order(plan, input, answer, &member.second, &questions[asked])
                    .await
                    .map(Ok)
            }
            unusable => Ok(unusable),
        };
        let repeats = if plan.setting.runtime.sends_requests() {
            in_parallel(repeats.len(), member.pool.workers, settle).await?
        } else {
            repeats
        };
        for (&at, outcome) in positions.iter().zip(repeats) {
            batch.outcomes[at].set(place, outcome);
        }
        Ok(())
    }

    /// Keeps the reason, if a service's answer to a written scenario cannot be used.
    fn note_trouble(
        &self,
        plan: &Plan,
        input: &ReferenceAnswers,
        first: Option<&Answer>,
        seen: &Observation,
    ) {
        if !plan.setting.runtime.sends_requests() || input.draft.is_some() {
            return;
        }
        let trouble = match &seen.result {
            Ok(answer) => {
                let all = first
                    .into_iter()
                    .chain([answer])
                    .flat_map(Answer::transcripts);
                why_no_baseline(plan, input, &Vec::from_iter(all.cloned())).map(ForeignText::new)
            }
            Err(_) => Some(seen.output.clone()),
        };
        if let Some(trouble) = trouble {
            self.lock_troubles().entry(input.id).or_insert(trouble);
        }
    }

    fn lock_troubles(&self) -> MutexGuard<'_, BTreeMap<CaseId, ForeignText>> {
        self.troubles.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_unwritable(&self) -> MutexGuard<'_, BTreeMap<usize, UnwritableCase>> {
        self.unwritable
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Batch<'a> {
    fn new(plan: &'a Plan, reference: &Reference, inputs: Vec<ReferenceAnswers>) -> Self {
        let base_place = reference
            .origins
            .iter()
            .position(|origin| *origin == Origin::Base);
        let questions = inputs
            .iter()
            .map(|input| question_for(plan, reference, input))
            .collect();
        Self {
            plan,
            questions,
            outcomes: vec![Outcomes::new(base_place, reference.origins.len()); inputs.len()],
            inputs,
        }
    }

    fn questions_at(&self, positions: &[usize]) -> Vec<Question> {
        positions
            .iter()
            .map(|&at| self.questions[at].clone())
            .collect()
    }
}

/// Asks a reference again while part of a list's order may be chance, and gives all its readings.
pub(super) async fn settle_order(
    plan: &Plan,
    input: &ReferenceAnswers,
    mut answer: Answer,
    workers: &WorkerQueue,
    question: &Question,
) -> Result<Answer, RunError> {
    let mut noise = OddNoise::of(plan, input, &answer);
    while noise.has_unsettled_order(answer.transcripts().len()) {
        let Ok(Answer::Scenario(mut again)) = workers.ask(question).await?.result else {
            break;
        };
        // The pod has been used, so another value or a new shuffle in this reading is no noise.
        again.is_disturbed = true;
        let Ok(together) = with_reading(plan, input, &answer, Answer::Scenario(again)) else {
            break;
        };
        let wider = OddNoise::of(plan, input, &together);
        if !wider.has_only_places_of(&noise) {
            break;
        }
        (answer, noise) = (together, wider);
    }
    Ok(answer)
}

/// Makes the question that a reference gets for an input, with the reference's own target.
fn question_for(plan: &Plan, reference: &Reference, input: &ReferenceAnswers) -> Question {
    let mut question = input.question(plan);
    question.target = reference.target(&question.target);
    let is_generated = input.draft.is_some();
    if is_generated {
        question.timeout /= CANDIDATE_TIME_FACTOR;
    }
    question
}
