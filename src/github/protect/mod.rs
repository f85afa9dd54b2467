//! Reads a repository's rules and workflows, and says whether a pull request could get round the check.
//!
//! What the token cannot see is unknown, never fine.

mod keys;
mod launcher;
mod review;
mod rules;
mod ruleset;
mod workflows;

use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;

use self::launcher::Launcher;
use self::rules::{Gate, Requirement, Rules};
use super::client::Client;

/// The App behind every workflow's token. Naming it as a check's source does not tell one workflow from another.
const ACTIONS_APP: u64 = 15368;

pub(crate) struct Protect {
    pub(crate) api: Api,
    pub(crate) branch: Option<String>,
    pub(crate) check: Option<String>,
    pub(crate) app_id: Option<u64>,
    /// Whether the suite's check is to be required too.
    pub(crate) with_verify: bool,
}

pub(crate) struct Api(Client);

/// One way round the check.
pub(crate) struct Point {
    pub(crate) name: &'static str,
    pub(crate) state: State,
    pub(crate) detail: String,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Fine,
    Unknown,
    Open,
}

type Finding = (State, String);

/// The repository under audit.
struct Site<'a> {
    client: &'a Client,
    branch: &'a str,
    default_branch: &'a str,
    is_in_organisation: bool,
    rules: Rules,
    other_environments: Vec<(String, String)>,
}

impl State {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fine => "fine",
            Self::Unknown => "unknown",
            Self::Open => "OPEN",
        }
    }

    fn because(self, detail: impl Into<String>) -> Finding {
        (self, detail.into())
    }
}

impl Protect {
    pub(crate) fn new(
        repository: &str,
        api_url: Option<&str>,
        token: Option<&str>,
    ) -> Result<Self, RunError> {
        let api = Api(Client::new(api_url, token).for_repository(repository)?);
        Ok(Self {
            api,
            branch: None,
            check: None,
            app_id: None,
            with_verify: false,
        })
    }

    pub(crate) async fn audit(&self) -> Result<Vec<Point>, RunError> {
        let mut points = self.audit_of(false).await?;
        if self.with_verify {
            let worst = self
                .audit_of(true)
                .await?
                .into_iter()
                .rev()
                .max_by_key(|point| point.state);
            points.extend(worst.map(|point| Point {
                name: "verify",
                ..point
            }));
        }
        Ok(points)
    }

    /// A suite's check can be forged, so it never stands in for the oracle's.
    async fn audit_of(&self, is_suite: bool) -> Result<Vec<Point>, RunError> {
        let client = &self.api.0;
        let (default_branch, is_in_organisation) = self.repository().await?;
        let branch = self.branch.as_deref().unwrap_or(&default_branch);
        let mut jobs = workflows::in_repository(client, &default_branch).await;
        let other_environments = jobs
            .as_mut()
            .map(|jobs| std::mem::take(&mut jobs.other_environments))
            .unwrap_or_default();
        let of_kind = |all: Vec<Launcher>| {
            all.into_iter()
                .partition::<Vec<_>, _>(|one| one.is_suite() == is_suite)
        };
        let own = jobs.map(|jobs| of_kind(jobs.launchers));
        let (own, others) = own.map_or_else(
            |why| (Err(why), Vec::new()),
            |(own, others)| (Ok(own), others),
        );
        let site = Site {
            other_environments,
            client,
            branch,
            default_branch: &default_branch,
            is_in_organisation,
            rules: Rules::read(client, branch).await,
        };

        // A pull request has to get round every requirement, so the strongest one decides.
        let mut audits = Vec::new();
        for requirement in &site.rules.requirements {
            let launchers = match &requirement.gate {
                Gate::Check { context, .. } => {
                    let posting = own.clone().map(|all| {
                        all.into_iter()
                            .filter(|one| one.gives(context))
                            .collect::<Vec<_>>()
                    });
                    let is_posted = posting
                        .as_ref()
                        .is_ok_and(|launchers| !launchers.is_empty());
                    let has_its_name =
                        context.starts_with("holdout") && context.contains("-verify") == is_suite;
                    let is_named = self
                        .check
                        .as_ref()
                        .filter(|_| !is_suite)
                        .map(|check| check == context);
                    if others.iter().any(|other| other.gives(context))
                        || !is_named.unwrap_or(is_posted || has_its_name)
                    {
                        continue;
                    }
                    posting
                }
                Gate::Workflow(workflow) => {
                    match workflows::in_required_workflow(client, workflow)
                        .await
                        .map(|jobs| of_kind(jobs.launchers).0)
                    {
                        Ok(launchers) if launchers.is_empty() => continue,
                        launchers => launchers,
                    }
                }
            };
            audits.push(self.points(&site, Some(requirement), &launchers).await);
        }
        let badness = |points: &Vec<Point>| {
            [State::Open, State::Unknown]
                .map(|bad| points.iter().filter(|point| point.state == bad).count())
        };
        Ok(match audits.into_iter().min_by_key(badness) {
            Some(points) => points,
            None => self.points(&site, None, &own).await,
        })
    }

    /// The default branch, and whether the owner may be an organisation.
    async fn repository(&self) -> Result<(String, bool), RunError> {
        let failed = |why: String| {
            RunError::launcher(
                format!("The repository cannot be read: {why}."),
                "Check its name, and set GH_TOKEN for a private one.",
            )
        };
        let found = self
            .api
            .0
            .get(&self.api.0.repository)
            .await
            .map_err(|error| failed(error.to_string()))?;
        let branch = found["default_branch"]
            .as_str()
            .ok_or_else(|| failed("it names no default branch".to_owned()))?;
        Ok((branch.to_owned(), found["owner"]["type"] != "User"))
    }

    async fn points(
        &self,
        site: &Site<'_>,
        requirement: Option<&Requirement>,
        launchers: &Result<Vec<Launcher>, String>,
    ) -> Vec<Point> {
        let mut findings = vec![("required", site.required(requirement, launchers.is_ok()))];
        if let Some(requirement) = requirement {
            findings.push((
                "source",
                self.source(&requirement.gate, launchers.as_deref().unwrap_or_default()),
            ));
            findings.push((
                "bypass",
                site.rules.bypass(site.client, requirement.ruleset).await,
            ));
        }
        findings.push(("fresh", site.rules.freshness()));

        let gate = requirement.map(|requirement| &requirement.gate);
        let mut each = Vec::new();
        for launcher in launchers.as_deref().unwrap_or_default() {
            let editable = launcher.editable(site, gate).await;
            let keys = keys::readable(site, launcher).await;
            each.push([
                editable,
                launcher.skippable(gate),
                launcher.pinned(),
                launcher.base(site),
                launcher.shared_job(),
                launcher.runner(),
                keys,
            ]);
        }
        let unseen = launchers
            .as_ref()
            .err()
            .map_or("no workflow that runs holdout was found", String::as_str);
        for (index, name) in [
            "launcher", "skip", "pinned", "base", "job", "runner", "keys",
        ]
        .into_iter()
        .enumerate()
        {
            let worst = each
                .iter()
                .map(|findings| findings[index].clone())
                .max_by_key(|(state, _)| *state);
            findings.push((
                name,
                worst.unwrap_or_else(|| State::Unknown.because(unseen)),
            ));
        }
        findings
            .into_iter()
            .map(|(name, (state, detail))| Point {
                name,
                state,
                detail,
            })
            .collect()
    }

    fn source(&self, gate: &Gate, launchers: &[Launcher]) -> Finding {
        let Gate::Check { app, .. } = gate else {
            return State::Fine.because("the rule names the workflow itself");
        };
        match *app {
            None => State::Open.because("any source may post the check, so any workflow or token can: name your App"),
            Some(ACTIONS_APP) => {
                State::Open.because("any workflow can post the check, a new one too: name an App of your own")
            }
            Some(app) if self.app_id.is_some_and(|ours| ours != app) => {
                State::Open.because(format!("the check's source is App {app}, which is not the one given"))
            }
            Some(app)
                if !launchers.is_empty() && launchers.iter().all(|launcher| launcher.signs_in_as(app, self.app_id)) =>
            {
                State::Fine.because(format!("only App {app} may post the check"))
            }
            Some(app) => State::Unknown.because(format!(
                "only App {app} may post the check, but no workflow shows that this is holdout's App: pass --app-id"
            )),
        }
    }
}

impl Site<'_> {
    fn required(&self, requirement: Option<&Requirement>, is_read: bool) -> Finding {
        let branch = quoted(self.branch);
        match (
            requirement.map(|requirement| &requirement.gate),
            &self.rules.unseen,
        ) {
            (Some(Gate::Check { context, .. }), _) => {
                State::Fine.because(format!("{branch} requires the check {}", quoted(context)))
            }
            (Some(Gate::Workflow(workflow)), _) => {
                let state = if is_read { State::Fine } else { State::Unknown };
                state.because(format!(
                    "{branch} requires the workflow {}",
                    quoted(&workflow.path)
                ))
            }
            (None, Some(unseen)) => State::Unknown.because(format!(
                "no rule that can be seen requires holdout; {unseen}"
            )),
            (None, None) => State::Open.because(format!(
                "no rule requires holdout on {branch}: see --print and --apply"
            )),
        }
    }
}
