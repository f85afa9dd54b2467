//! Runs the public tests and cases on a copy that has probes, and emits what they did not reach.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use holdout_core::cases::CaseId;
use holdout_core::changes::ChangedLines;
use holdout_core::compare::choose_reply;
use holdout_core::evidence::Event;
use holdout_core::plan::{Plan, Protocol, SplitTests};
use holdout_core::verdict::Status;
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Target, Visibility};
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::ForeignText;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Tree;
use holdout_sandbox::split::{MAX_MARKS, mark};
use holdout_sandbox::worker::{EntryPoint, MutantChoice};
use tokio::time::timeout;

use super::changed_file::ChangedFile;
use crate::authoring::mutants::{Grammar, is_auxiliary, source_grammar};
use crate::run::cases::WorkerPool;
use crate::run::session::Session;
use crate::run::split_tests::GroupRun;

const TIME_LIMIT: Duration = Duration::from_secs(180);
/// A larger file is data or a bundle.
const MAX_SOURCE_BYTES: u64 = 1 << 20;
const LISTED_RANGES: usize = 200;

impl Session<'_> {
    /// Emits which changed lines nothing public has run, if all that is public has passed. It has
    /// to end before hidden work begins, because what it finds is public.
    pub(in crate::run) async fn measure_changed_lines(
        &self,
        order: &[CaseId],
    ) -> Result<(), RunError> {
        let plan = self.plan();
        let is_public_call = |id: &CaseId| {
            id.is_public(plan) && matches!(*id.planned(plan).question.target, Target::Export { .. })
        };
        let cases: Vec<_> = order.iter().copied().filter(is_public_call).collect();
        let has_work = !cases.is_empty() || public_tests(plan).next().is_some();
        if !has_work || !self.is_worth_measuring() {
            return Ok(());
        }
        let Ok(files) = self.changed_files(!cases.is_empty()).await else {
            return Ok(());
        };
        if files.is_empty() {
            return Ok(());
        }

        self.emit(Event::Stage("finding the changed lines that ran"));
        let silence = self.journal.silence();
        let reached = timeout(TIME_LIMIT, Box::pin(self.reached_probes(&files, &cases))).await;
        drop(silence);
        self.emit(match reached {
            Ok(Ok(Some(reached))) => Event::LinesRun(summary(&files, &reached)),
            _ => Event::Note(
                "Which changed lines ran is unknown, because the code did not run with probes in it, \
                 or not within three minutes."
                    .to_owned(),
            ),
        });
        self.sandbox.finish_removals().await
    }

    fn is_worth_measuring(&self) -> bool {
        let plan = self.plan();
        let tally = self.journal.tally();
        let has_passed = |id: CaseId| !id.is_public(plan) || tally.status(id) == Status::Passed;
        plan.protocol == Protocol::HoldoutV1
            && !self.run.options.is_shard()
            && tally.counted().all(has_passed)
            && tally
                .counted_test_groups()
                .all(|it| it.visibility != Visibility::Public || it.has_passed())
    }

    /// Lists the source files under test that have a changed statement.
    async fn changed_files(&self, has_cases: bool) -> Result<Vec<ChangedFile>, RunError> {
        let base = match (&self.base_tree, &self.run.base) {
            (Some(tree), _) => tree.clone(),
            (None, Some(base)) => base.tree(&self.run.plan).await?,
            (None, None) => return Ok(Vec::new()),
        };
        let (plan, tree) = (Arc::clone(&self.run.plan), Arc::clone(&self.tree));
        blocking(move || Ok(changed_files(&plan, &tree, &base, has_cases))).await
    }

    /// Gives `None` if the code with its probes did not run to the end.
    async fn reached_probes(
        &self,
        files: &[ChangedFile],
        cases: &[CaseId],
    ) -> Result<Option<BTreeSet<usize>>, RunError> {
        let probes = files.iter().map(ChangedFile::probe_count).sum();
        if probes > MAX_MARKS {
            return Ok(None);
        }
        let mut reached = BTreeSet::new();
        for (position, tests) in public_tests(self.plan()) {
            let group = GroupRun::open(self, position, tests).await?;
            match group
                .marks_of(&self.with_probes(files, marking_probe))
                .await?
            {
                Some(marks) => reached.extend(marks),
                None => return Ok(None),
            }
        }
        if cases.is_empty() {
            return Ok(Some(reached));
        }

        let Ok(prepared) = self
            .prepare_untrusted(&self.with_probes(files, traced_probe))
            .await?
        else {
            return Ok(None);
        };
        let case_set = self.case_set();
        let questions = cases.iter().map(|&id| &case_set.case(id).question);
        let targets = questions.clone().map(|it| (&*it.target, it.timeout));
        let pool = WorkerPool::new(self, &prepared, Isolation::Shared, targets);
        let mut slot = None;
        for question in questions {
            if reached.len() >= probes {
                break;
            }
            let output = &mut ForeignText::default();
            let ready = pool.ready(
                &mut slot,
                question,
                Some(MutantChoice::Trace),
                EntryPoint::First,
                output,
            );
            let Some((worker, _turn)) = ready.await? else {
                return Ok(None);
            };
            worker.ask(question, choose_reply).await?;
            let trace = worker.mutant_selector();
            let numbers = trace
                .reached_by_load
                .drain(..)
                .chain(trace.reached_by_case.drain(..));
            reached.extend(numbers.filter(|&it| it < probes));
        }
        Ok(Some(reached))
    }

    fn with_probes(&self, files: &[ChangedFile], probe: fn(Grammar, usize) -> String) -> Tree {
        let mut tree = Tree::clone(&self.tree);
        for file in files {
            let text = file.with_probes(probe);
            let is_script = text.starts_with("#!");
            tree.add_content(&file.path, text.into_bytes(), is_script);
        }
        tree
    }
}

fn public_tests(plan: &Plan) -> impl Iterator<Item = (usize, &SplitTests)> {
    plan.split_tests().filter(|&(position, tests)| {
        tests.visibility() == Visibility::Public && !plan.groups[position].pending
    })
}

fn changed_files(plan: &Plan, tree: &Tree, base: &Tree, has_cases: bool) -> Vec<ChangedFile> {
    let changed: BTreeSet<_> = tree.differences_from_committed(base).collect();
    let listing = base.listing();
    let in_base: BTreeSet<_> = listing.after(b"").collect();
    let is_under_test = |raw_path: &[u8], size| {
        let is_output = plan
            .build
            .as_ref()
            .is_some_and(|it| it.outputs.matches(raw_path));
        let is_source = !is_auxiliary(&String::from_utf8_lossy(raw_path));
        let is_called = has_cases && is_source;
        // The code can load a new file that the plan's `code` does not name yet.
        let is_new_source = is_source && !in_base.contains(raw_path);
        let is_tested = public_tests(plan)
            .any(|(_, it)| (it.is_code(raw_path) || is_new_source) && !it.is_test(raw_path));
        changed.contains(raw_path)
            && size <= MAX_SOURCE_BYTES
            && !is_output
            && (is_called || is_tested)
    };
    let old: BTreeMap<_, _> = base.contents(is_under_test).collect();
    let mut files = Vec::new();
    let mut probes = 0;
    for (raw_path, content) in tree.contents(is_under_test) {
        let old = String::from_utf8_lossy(old.get(raw_path).map_or(&[], Vec::as_slice));
        if let Ok(path) = str::from_utf8(raw_path)
            && let Some(grammar) = source_grammar(path, plan.setting.runtime)
            && let Ok(source) = String::from_utf8(content)
            && let Some(file) = ChangedFile::new(path.to_owned(), grammar, &old, source, probes)
            && file.probe_count() > 0
        {
            probes += file.probe_count();
            files.push(file);
        }
    }
    files
}

/// Writes a probe for code under a test runner. It needs nothing of holdout's, so that it works in
/// a test's own processes and in Jest's sandbox too. It gets round the runner's capture of stderr,
/// and writes its mark only once.
fn marking_probe(grammar: Grammar, number: usize) -> String {
    let (flag, mark) = (format!("_holdout_{number}"), mark(number));
    if grammar == Grammar::Python {
        let (flags, os) = (r#"__import__("sys").__dict__"#, r#"__import__("posix")"#);
        let write = format!(r#"{os}.write({os}.open("/proc/1/fd/2", 1), b"{mark}")"#);
        format!(r#""{flag}" in {flags} or {flags}.update({flag}={write})"#)
    } else {
        let process = "globalThis.process";
        let to_first =
            format!(r#"{process}.getBuiltinModule("fs").appendFileSync("/proc/1/fd/2", "{mark}")"#);
        // Before 20.16, Node gives a module no way to its `fs` that needs no import.
        let write =
            format!(r#"{process}.getBuiltinModule ? {to_first} : {process}._rawDebug("{mark}")"#);
        format!("{process}.{flag} || ({process}.{flag} = !({write}))")
    }
}

/// Writes a probe for code under a worker, which defines this function for tracing.
fn traced_probe(grammar: Grammar, number: usize) -> String {
    let scope = if grammar == Grammar::Python {
        ""
    } else {
        "globalThis."
    };
    format!("{scope}_holdout_({number})")
}

fn summary(files: &[ChangedFile], reached: &BTreeSet<usize>) -> ChangedLines {
    let mut lines = ChangedLines {
        measured: files.iter().map(ChangedFile::line_count).sum(),
        not_run: 0,
        ranges: Vec::new(),
    };
    for file in files {
        let (count, ranges) = file.not_run(reached);
        lines.not_run += count;
        lines.ranges.extend(ranges);
    }
    lines.ranges.truncate(LISTED_RANGES);
    lines
}
