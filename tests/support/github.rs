//! A stand-in for GitHub's API on loopback. It refuses what GitHub would refuse, and records each
//! refusal as a violation, so that the test fails even if holdout shrugs the error off.

mod check_run_rules;
mod tests;

use std::io::{BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use self::check_run_rules::Operation;
use super::http::{Request, Response};

pub(crate) const REPOSITORY: &str = "acme/widget";
pub(crate) const TOKEN: &str = "ghs_workflowTokenForTests";
/// The API has a path, as it does on GitHub Enterprise Server.
const PREFIX: &str = "/api/v3";

/// What the stand-in does with a request in place of serving it.
pub(crate) enum Trouble {
    Reply(Response),
    /// Carries the request out, and then replies with this all the same.
    ActThenReply(Response),
    /// Gives no reply, and waits for the client to give up.
    Hang,
}

/// Chooses the trouble for a request, or `None` to have it served.
type Rule = dyn FnMut(&Request) -> Option<Trouble> + Send;

pub(crate) struct GitHub {
    port: u16,
    state: Arc<Mutex<State>>,
}

pub(crate) struct State {
    pub(crate) requests: Vec<Request>,
    /// The check runs. Each also has its `author`, all its `annotations`, and the `history` of its
    /// statuses.
    pub(crate) check_runs: Vec<Value>,
    pub(crate) violations: Vec<String>,
    rule: Box<Rule>,
}

impl GitHub {
    pub(crate) fn plain() -> Self {
        Self::new(|_| None)
    }

    pub(crate) fn new(rule: impl FnMut(&Request) -> Option<Trouble> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State {
            requests: Vec::new(),
            check_runs: Vec::new(),
            violations: Vec::new(),
            rule: Box::new(rule),
        };
        let github = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::new(Mutex::new(state)),
        };
        let state = Arc::clone(&github.state);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                std::thread::spawn(move || serve(&client, &state));
            }
        });
        github
    }

    /// Makes a stand-in at which the first requests that match meet these troubles, in order.
    pub(crate) fn troubled(
        method: &'static str,
        path: &'static str,
        troubles: Vec<Trouble>,
    ) -> Self {
        let mut troubles = troubles.into_iter();
        Self::new(move |request| {
            if request.is(method, path) {
                troubles.next()
            } else {
                None
            }
        })
    }

    pub(crate) fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub(crate) fn url(&self) -> String {
        self.origin() + PREFIX
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn count(&self, method: &str, part_of_path: &str) -> usize {
        self.state()
            .requests
            .iter()
            .filter(|request| request.is(method, part_of_path))
            .count()
    }

    /// Gives the only check run, which must have gone from in progress to this conclusion.
    #[track_caller]
    pub(crate) fn concluded(&self, conclusion: &str) -> Value {
        let runs = self.state().check_runs.clone();
        let [run] = &runs[..] else {
            panic!("not one check run: {runs:?}")
        };
        assert_eq!(run["history"][0], "in_progress");
        assert_eq!(run["status"], "completed");
        assert_eq!(run["conclusion"], conclusion, "{run}");
        run.clone()
    }

    /// Gives the text of every request that has arrived, headers included.
    pub(crate) fn traffic(&self) -> String {
        self.state()
            .requests
            .iter()
            .map(|request| String::from_utf8_lossy(&request.raw).into_owned())
            .collect()
    }
}

fn serve(mut client: &TcpStream, state: &Mutex<State>) {
    let Some(request) = Request::read(&mut BufReader::new(client)) else {
        return;
    };
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());
    let response = match (state.rule)(&request) {
        Some(Trouble::Reply(response)) => response,
        Some(Trouble::ActThenReply(response)) => {
            state.act(&request);
            response
        }
        Some(Trouble::Hang) => {
            drop(state);
            let _ = client.read(&mut [0]);
            return;
        }
        None => state.act(&request),
    };
    response.send(client);
}

impl State {
    /// Carries a request out, or records why GitHub would not.
    fn act(&mut self, request: &Request) -> Response {
        match self.route(request) {
            Ok(response) => response,
            Err(violation) => {
                let Request { method, path, .. } = request;
                self.violations
                    .push(format!("{method} {path}: {violation}"));
                Response::error(422, &violation)
            }
        }
    }

    fn route(&mut self, request: &Request) -> Result<Response, String> {
        check_headers(request)?;
        let (_, path) = request
            .path
            .split_once(&format!("{PREFIX}/repos/{REPOSITORY}/"))
            .ok_or("another repository")?;
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let segments: Vec<_> = path.split('/').collect();
        match (request.method.as_str(), segments.as_slice()) {
            ("POST", ["check-runs"]) => self.create_check_run(request),
            ("PATCH", ["check-runs", id]) => self.update_check_run(id, &request.json()),
            ("GET", ["commits", commit, "check-runs"]) => Ok(self.list_check_runs(commit, query)),
            ("POST", ["statuses", _]) => create_status(&request.json()),
            _ => Err("no such route".to_owned()),
        }
    }

    fn create_check_run(&mut self, request: &Request) -> Result<Response, String> {
        let body = request.json();
        check_run_rules::check(Operation::Create, &body)?;
        let mut run = json!({
            "id": self.check_runs.len() + 1,
            "history": [],
            "annotations": [],
            "author": request.header("authorization"),
        });
        apply(&mut run, &body);
        let response = Response::json(201, &run);
        self.check_runs.push(run);
        Ok(response)
    }

    fn update_check_run(&mut self, id: &str, body: &Value) -> Result<Response, String> {
        check_run_rules::check(Operation::Update, body)?;
        let run = self
            .check_runs
            .iter_mut()
            .find(|run| run["id"].as_u64() == id.parse().ok())
            .ok_or("no such run")?;
        apply(run, body);
        Ok(Response::json(200, run))
    }

    /// Lists a commit's check runs. Somebody else's run fills the first page, so that a client has
    /// to ask for the second.
    fn list_check_runs(&self, commit: &str, query: &str) -> Response {
        if query.ends_with("&page=1") {
            let other = json!({ "id": 999, "name": "holdout", "external_id": "other" });
            return Response::json(200, &json!({ "check_runs": [other] }))
                .with("link", "<https://github.invalid/next>; rel=\"next\"");
        }
        let runs: Vec<_> = self
            .check_runs
            .iter()
            .filter(|run| run["head_sha"] == commit)
            .collect();
        Response::json(200, &json!({ "check_runs": runs }))
    }
}

fn check_headers(request: &Request) -> Result<(), String> {
    require(
        request.header("x-github-api-version") == "2022-11-28",
        "the API version is missing",
    )?;
    require(
        request.header("authorization").starts_with("Bearer ghs_"),
        "the token is missing",
    )?;
    require(
        !request.header("user-agent").is_empty(),
        "the user agent is missing",
    )
}

fn create_status(body: &Value) -> Result<Response, String> {
    let state = body["state"].as_str().unwrap_or_default();
    let states = ["error", "failure", "pending", "success"];
    require(states.contains(&state), "no such state")?;
    let description = body["description"].as_str().unwrap_or_default();
    require(description.chars().count() <= 140, "description too long")?;
    Ok(Response::json(201, body))
}

/// Applies a request's body to a check run. As on GitHub, new annotations are appended.
fn apply(run: &mut Value, body: &Value) {
    for (key, value) in body.as_object().unwrap() {
        run[key] = value.clone();
    }
    let history = run["history"].as_array_mut().unwrap();
    history.push(body["status"].clone());
    if let Some(added) = body["output"]["annotations"].as_array() {
        let annotations = run["annotations"].as_array_mut().unwrap();
        annotations.extend_from_slice(added);
    }
}

fn require(holds: bool, violation: &str) -> Result<(), String> {
    if holds {
        Ok(())
    } else {
        Err(violation.to_owned())
    }
}
