//! `holdout explain`: a run's verdict again, from its record and its plan alone.

use std::io;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use holdout_core::cases::CaseId;
use holdout_core::plan::{Mode, Plan, Protocol};
use holdout_core::replay::{Replayed, replay};
use holdout_core::report::{PublicView, terminal};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{one_line, quoted_path, shell_word};
use holdout_sandbox::engine::blocking;
use tokio_util::sync::CancellationToken;

use super::flags::SourceFlags;
use super::oracle::finish;
use super::{console, owner};
use crate::authoring::rerun;
use crate::host::open_regular;
use crate::run::{Refusal, interrupted, offer_approval_here, read_key};
use crate::seal;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: as for holdout oracle. With --rerun: 0 the case passes now, 1 it does not.

Example:
  holdout explain evidence.age --manifest plan.yaml --sha256 PIN --key ../plan.key"
)]
pub(super) struct Flags {
    /// The evidence record, in clear or sealed
    record: PathBuf,
    /// The age identity that opens the record, and the plan too if there is no --plan-key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Run this one case of the record on the checkout at --cwd. It needs the engine, and gives no verdict
    #[arg(long, value_name = "GROUP:INDEX")]
    rerun: Option<String>,
    #[command(flatten)]
    source: SourceFlags,
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    let (plan, replayed) = match cancel
        .run_until_cancelled(read(&flags))
        .await
        .unwrap_or_else(|| Err(interrupted().into()))
    {
        Ok(read) => read,
        Err(Refusal { error, .. }) => {
            return Ok(finish(
                &PublicView::refused(Protocol::HoldoutV1, &error),
                Some(3),
            ));
        }
    };
    let Replayed {
        tally,
        header,
        ending,
        elapsed,
        line,
    } = replayed;
    if let (Some(case), None) = (&flags.rerun, tally.flaw()) {
        let id = CaseId::parse(case, &plan).filter(|&id| tally.case_set().is_ready(id));
        let id = id.ok_or_else(|| {
            RunError::launcher(
                "The record has no such case.",
                "Copy the command that holdout explain prints.",
            )
        });
        let rerun = async {
            let (id, owner, mut oracle) = (id?, owner::confirm("--rerun")?, flags.source.oracle());
            oracle.options.keeps_hidden_output = true;
            let base = tally.binding().and_then(|binding| binding.base.clone());
            oracle.base = oracle
                .base
                .or(base.filter(|_| plan.need_for_base(Mode::Oracle).is_some()));
            let case_set = Arc::clone(tally.case_set());
            owner::work(&oracle.prepare(plan)?, cancel, &|_| {}, |session| {
                rerun::one(session, case_set, id, owner).boxed()
            })
            .await
        };
        return Ok(match rerun.await {
            Ok(None) => console::output("The case passes on this checkout.").map(|()| 0)?,
            Ok(Some(failure)) => {
                console::output(terminal::render_hidden(&[failure], |_| None).trim_end())
                    .map(|()| 1)?
            }
            Err(error) => {
                console::say(&format!("error: {}\n", one_line(&error.to_string())));
                super::FAILURE
            }
        });
    }

    let mut view = PublicView {
        evidence: Some((tally.evidence_status(), tally.flaw())),
        ..PublicView::of(&tally, elapsed)
    };
    let plan_key = flags
        .source
        .checkout
        .plan_key
        .as_deref()
        .or(flags.key.as_deref());
    offer_approval_here(
        &mut view,
        &flags.source.manifest,
        plan_key,
        &flags.source.checkout.cwd,
    );
    let name = |part: serde_json::Value| part.as_str().unwrap_or_default().to_owned();
    let mut status = format!(
        "Evidence: {}",
        name(serde_json::to_value(tally.evidence_status())?)
    );
    match (tally.flaw(), header) {
        (Some(flaw), _) => {
            status += &format!(", {} at line {line}", name(serde_json::to_value(flaw)?))
        }
        (None, Some(header)) => {
            status += &format!(
                ", from holdout {} at {}",
                header.tool_version, header.started
            );
            match owner::confirm("") {
                Ok(owner) => {
                    let failures = owner.hidden_failures(&tally);
                    console::say(&terminal::render_hidden(&failures, |id| Some(rerun_command(&flags, id))));
                    console::say(&terminal::render_blocks(&owner.judges_words(&tally)));
                    console::say(&owner.taken_on_trust(&tally));
                }
                Err(_) => view.notes.push(
                    "Hidden failures, and what rests on redacted fields, are not shown inside GitHub Actions."
                        .to_owned(),
                ),
            }
            let recorded = ending
                .map(|ending| ending.verdict)
                .filter(|verdict| verdict != view.verdict.name());
            view.notes.extend(
                recorded.map(|verdict| one_line(&format!("The run itself said {verdict}."))),
            );
        }
        (None, None) => {}
    }
    console::say(&format!("{}\n", one_line(&status)));
    Ok(finish(&view, Some(3)))
}

async fn read(flags: &Flags) -> Result<(Arc<Plan>, Replayed), Refusal> {
    let mut oracle = flags.source.oracle();
    oracle.plan_key = oracle.plan_key.or(flags.key.clone());
    let key = flags.key.clone().or(oracle.plan_key.clone());
    let (plan, path) = (
        oracle.without_checkout().plan().await?,
        flags.record.clone(),
    );
    let read = blocking(move || {
        let replayed = replay(&plan, open(&path, key.as_deref())?, jiff::Timestamp::now());
        let mut replayed = replayed.map_err(|error| unreadable(&path, &error.to_string()))?;
        replayed.check_claims();
        Ok((plan, replayed))
    });
    Ok(read.await?)
}

fn open(path: &Path, key: Option<&Path>) -> Result<Box<dyn BufRead>, RunError> {
    let failed = |error: io::Error| unreadable(path, &error.to_string());
    let mut file = BufReader::new(open_regular(path).map_err(failed)?);
    if !seal::is_sealed(file.fill_buf().map_err(failed)?) {
        return Ok(Box::new(file));
    }
    let key =
        read_key(key.ok_or_else(|| unreadable(path, "it is sealed, and there is no --key"))?)?;
    Ok(Box::new(BufReader::new(
        key.opening(file).map_err(|why| unreadable(path, &why))?,
    )))
}

fn unreadable(path: &Path, why: &str) -> RunError {
    let cause = format!("The record {} cannot be read: {why}.", quoted_path(path));
    RunError::new(
        Reason::EvidenceInvalid,
        cause,
        "Give the file that --evidence wrote, and its key if it was sealed.",
    )
}

fn rerun_command(flags: &Flags, id: CaseId) -> String {
    let word = |path: &Path| shell_word(&path.to_string_lossy());
    let keys = [
        ("key", &flags.key),
        ("plan-key", &flags.source.checkout.plan_key),
        ("base-dir", &flags.source.checkout.base_dir),
    ];
    let keys: String = keys
        .into_iter()
        .filter_map(|(flag, path)| Some(format!(" --{flag} {}", word(path.as_ref()?))))
        .collect();
    let engine = flags.source.checkout.engine.choice();
    let choices = [("engine", engine.url), ("runtime", engine.runtime)].into_iter();
    let keys = keys
        + &choices
            .filter_map(|(flag, value)| Some(format!(" --{flag} {}", shell_word(&value?))))
            .collect::<String>();
    let [record, manifest, checkout] = [
        &flags.record,
        &flags.source.manifest,
        &flags.source.checkout.cwd,
    ]
    .map(|path| word(path));
    format!(
        "holdout explain {record} --manifest {manifest} --sha256 {}{keys} --cwd {checkout} --rerun {id}",
        shell_word(&flags.source.sha256)
    )
}
