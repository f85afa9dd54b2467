//! The audit: it finds the rules that require holdout and the launchers that satisfy them, and
//! reports on each way round the check.

use std::cmp::Reverse;

use holdout_core::plan::Mode;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;

use super::command::{ACTIONS_APP, Protect};
use super::finding::{Finding, Point, State};
use super::launcher::Launcher;
use super::repository::{Metadata, Repository};
use super::rules::{Gate, Requirement, Rules};
use super::{launcher_audit, rerun_audit, workflows};

/// The launchers that were found, or the reason why the workflows could not be read.
type Launchers = Result<Vec<Launcher>, String>;

impl Protect {
    /// Audits the oracle's check. With `--with-verify`, one more point gives the first of the worst
    /// findings about the suite's check.
    pub(crate) async fn audit(&self) -> Result<Vec<Point>, RunError> {
        let mut points = self.audit_mode(Mode::Oracle).await?;
        if self.with_verify {
            let suite_points = self.audit_mode(Mode::Suite).await?;
            let worst = suite_points
                .into_iter()
                .min_by_key(|point| Reverse(point.state));
            if let Some(worst) = worst {
                points.push(Point {
                    name: "verify",
                    ..worst
                });
            }
        }
        Ok(points)
    }

    /// Audits the check of one mode. The modes are kept apart because a suite's check can be
    /// forged, and so must never stand in for the oracle's.
    async fn audit_mode(&self, mode: Mode) -> Result<Vec<Point>, RunError> {
        let client = self.client();
        let metadata = Metadata::read(client).await?;
        let default_branch = metadata.default_branch.as_str();
        let protected_branch = self.branch.as_deref().unwrap_or(default_branch);
        let (launchers, reruns, other_environments) =
            match workflows::in_repository(client, default_branch).await {
                Ok(jobs) => (Ok(jobs.launchers), jobs.reruns, jobs.other_environments),
                Err(why) => (Err(why), Vec::new(), Vec::new()),
            };
        let repository = Repository {
            client,
            protected_branch,
            default_branch,
            may_be_in_organisation: metadata.may_be_in_organisation,
            rules: Rules::read(client, protected_branch).await,
            other_environments,
        };

        let mut audits = Vec::new();
        let mut blocking = None;
        for requirement in &repository.rules.requirements {
            let gate = &requirement.gate;
            if let Some(behind) = self.launchers_behind(gate, mode, &launchers).await {
                audits.push(self.points(&repository, Some(requirement), &behind).await);
                blocking = blocking.or(never_given(gate, &behind));
            }
        }
        // A pull request has to get round every requirement, so the strongest one decides.
        let mut points = match audits.into_iter().min_by_key(|points| weakness(points)) {
            Some(strongest) => strongest,
            None => {
                let in_mode = filtered(&launchers, |launcher| launcher.mode() == mode);
                self.points(&repository, None, &in_mode).await
            }
        };
        if let (Some(check), Some(required)) = (blocking, points.first_mut()) {
            let detail = format!(
                "{} requires the check {}, which no pull request gets, so none can be merged",
                quoted(protected_branch),
                quoted(check)
            );
            *required = State::Unknown.because(detail).named(required.name);
        }
        let of_reruns = reruns.iter().map(rerun_audit::finding);
        if mode == Mode::Oracle
            && let Some(worst) = of_reruns.max_by_key(|finding| finding.state)
        {
            points.push(worst.named("comments"));
        }
        Ok(points)
    }

    /// Gives the launchers that satisfy a gate, or `None` if the gate is not about holdout in this
    /// mode. `all` holds the repository's own launchers.
    async fn launchers_behind(
        &self,
        gate: &Gate,
        mode: Mode,
        all: &Launchers,
    ) -> Option<Launchers> {
        match gate {
            Gate::Check { context, .. } => self.launchers_of_check(context, mode, all),
            Gate::Workflow(workflow) => {
                let jobs = workflows::in_required_workflow(self.client(), workflow).await;
                let in_file = jobs.map(|jobs| jobs.launchers);
                let in_mode = filtered(&in_file, |launcher| launcher.mode() == mode);
                if in_mode.as_ref().is_ok_and(Vec::is_empty) {
                    return None;
                }
                Some(in_mode)
            }
        }
    }

    /// Gives the launchers that give the check `context`, or `None` if that check is not holdout's
    /// in this mode. A check that a launcher of the other mode gives too does not count.
    fn launchers_of_check(&self, context: &str, mode: Mode, all: &Launchers) -> Option<Launchers> {
        let giving = filtered(all, |launcher| launcher.gives(context));
        let seen = giving.as_deref().unwrap_or_default();
        if seen.iter().any(|launcher| launcher.mode() != mode) {
            return None;
        }
        let is_holdouts = match self.named_check(mode) {
            Some(named) => named == context,
            None => !seen.is_empty() || is_usual_name(context, mode),
        };
        is_holdouts.then_some(giving)
    }

    /// Reports on every way round one requirement, or round the launchers if nothing requires them.
    async fn points(
        &self,
        repository: &Repository<'_>,
        requirement: Option<&Requirement>,
        launchers: &Launchers,
    ) -> Vec<Point> {
        let gate = requirement.map(|requirement| &requirement.gate);
        let rules = &repository.rules;
        let mut points = vec![required(repository, gate, launchers).named("required")];
        if let Some(requirement) = requirement {
            let seen = launchers.as_deref().unwrap_or_default();
            points.push(self.source(&requirement.gate, seen).named("source"));
            let bypass = rules.bypass(repository.client, requirement.origin).await;
            points.push(bypass.named("bypass"));
        }
        points.push(rules.freshness().named("fresh"));
        points.extend(launcher_points(repository, gate, launchers).await);
        points
    }

    /// Finds out whether anything other than holdout may post the required check.
    fn source(&self, gate: &Gate, launchers: &[Launcher]) -> Finding {
        let Gate::Check { app, .. } = gate else {
            return State::Fine.because("the rule names the workflow itself");
        };
        let Some(app) = *app else {
            return State::Open.because(
                "any source may post the check, so any workflow or token can: name your App",
            );
        };
        if app == ACTIONS_APP {
            return State::Open.because(
                "any workflow can post the check, a new one too: name an App of your own",
            );
        }
        if self.app_id.is_some_and(|given| given != app) {
            return State::Open.because(format!(
                "the check's source is App {app}, which is not the one given"
            ));
        }
        let signs_in_as_app = |launcher: &Launcher| launcher.signs_in_as(app, self.app_id);
        if !launchers.is_empty() && launchers.iter().all(signs_in_as_app) {
            return State::Fine.because(format!("only App {app} may post the check"));
        }
        State::Unknown.because(format!(
            "only App {app} may post the check, but no workflow shows that this is holdout's App: \
             pass --app-id"
        ))
    }
}

/// Finds out whether the protected branch requires holdout at all.
fn required(repository: &Repository<'_>, gate: Option<&Gate>, launchers: &Launchers) -> Finding {
    let branch = quoted(repository.protected_branch);
    match gate {
        Some(Gate::Check { context, .. }) => {
            State::Fine.because(format!("{branch} requires the check {}", quoted(context)))
        }
        Some(Gate::Workflow(workflow)) => {
            // A workflow that cannot be read may have nothing to do with holdout.
            let state = match launchers {
                Ok(_) => State::Fine,
                Err(_) => State::Unknown,
            };
            let path = quoted(&workflow.path);
            state.because(format!("{branch} requires the workflow {path}"))
        }
        None => match &repository.rules.unseen {
            Some(unseen) => State::Unknown.because(format!(
                "no rule that can be seen requires holdout; {unseen}"
            )),
            None => State::Open.because(format!(
                "no rule requires holdout on {branch}: see --print and --apply"
            )),
        },
    }
}

/// Gives the name of a required check that none of its launchers gives to a pull request.
fn never_given<'a>(gate: &'a Gate, launchers: &Launchers) -> Option<&'a str> {
    let (Gate::Check { context, .. }, Ok(launchers)) = (gate, launchers) else {
        return None;
    };
    let is_missed = |launcher: &Launcher| launcher.gives_to_no_pull_request(context);
    (!launchers.is_empty() && launchers.iter().all(is_missed)).then_some(context)
}

/// Audits each launcher, and gives the worst finding for each point. With no launcher to audit,
/// every point is unknown.
async fn launcher_points(
    repository: &Repository<'_>,
    gate: Option<&Gate>,
    launchers: &Launchers,
) -> Vec<Point> {
    let mut audits = Vec::new();
    for launcher in launchers.as_deref().unwrap_or_default() {
        audits.push(launcher_audit::findings(repository, launcher, gate).await);
    }
    let why_none = match launchers {
        Ok(_) => "no workflow that runs holdout was found",
        Err(why) => why,
    };
    let mut points = Vec::new();
    for (index, name) in launcher_audit::POINT_NAMES.into_iter().enumerate() {
        let worst = audits
            .iter()
            .map(|findings| &findings[index])
            .max_by_key(|finding| finding.state);
        let finding = match worst {
            Some(finding) => finding.clone(),
            None => State::Unknown.because(why_none),
        };
        points.push(finding.named(name));
    }
    points
}

/// Keeps the launchers that pass a test, or passes on the reason why none could be read.
fn filtered(launchers: &Launchers, keeps: impl Fn(&Launcher) -> bool) -> Launchers {
    let mut launchers = launchers.clone()?;
    launchers.retain(keeps);
    Ok(launchers)
}

/// Tells whether a check has a name like the one that holdout gives it in this mode.
fn is_usual_name(context: &str, mode: Mode) -> bool {
    let is_suite = mode == Mode::Suite;
    context.starts_with("holdout") && context.contains("-verify") == is_suite
}

/// Ranks an audit by its number of open points, and then by its number of unknown ones.
fn weakness(points: &[Point]) -> (usize, usize) {
    let count = |state| points.iter().filter(|point| point.state == state).count();
    (count(State::Open), count(State::Unknown))
}
