//! A stand-in for GitHub's API on loopback. It refuses what GitHub would, and remembers that it had to.

use std::io::{BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::http::{Request, Response};

pub(crate) const REPOSITORY: &str = "acme/widget";
pub(crate) const TOKEN: &str = "ghs_workflowTokenForTests";
/// As on GitHub Enterprise Server, the API has a path.
const PREFIX: &str = "/api/v3";

/// What to do with a request in place of the usual.
pub(crate) enum Trouble {
    Reply(Response),
    /// Act on it, and then reply with this all the same.
    ActThenReply(Response),
    Hang,
}

type Rule = dyn FnMut(&Request) -> Option<Trouble> + Send;

pub(crate) struct GitHub {
    port: u16,
    state: Arc<Mutex<State>>,
}

pub(crate) struct State {
    pub(crate) requests: Vec<Request>,
    /// Each with `history`, the list of its statuses.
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

    /// The first requests that match meet these troubles, in order.
    pub(crate) fn troubled(
        method: &'static str,
        path: &'static str,
        troubles: Vec<Trouble>,
    ) -> Self {
        let mut troubles = troubles.into_iter();
        Self::new(move |request| request.is(method, path).then(|| troubles.next()).flatten())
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

    /// The one check run, which must have gone from in progress to this conclusion.
    #[track_caller]
    pub(crate) fn concluded(&self, conclusion: &str) -> Value {
        let runs = self.state().check_runs.clone();
        let [run] = &runs[..] else {
            panic!("not one check run: {runs:?}")
        };
        assert_eq!(
            (&run["history"][0], &run["status"]),
            (&json!("in_progress"), &json!("completed"))
        );
        assert_eq!(run["conclusion"], conclusion, "{run}");
        run.clone()
    }

    pub(crate) fn traffic(&self) -> String {
        self.state()
            .requests
            .iter()
            .map(|request| String::from_utf8_lossy(&request.raw).into_owned())
            .collect()
    }
}

fn serve(client: &TcpStream, state: &Mutex<State>) {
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
            let _ = { client }.read(&mut [0]);
            return;
        }
        None => state.act(&request),
    };
    response.send(client);
}

impl State {
    fn act(&mut self, request: &Request) -> Response {
        self.route(request).unwrap_or_else(|violation| {
            self.violations
                .push(format!("{} {}: {violation}", request.method, request.path));
            Response::error(422, &violation)
        })
    }

    fn route(&mut self, request: &Request) -> Result<Response, String> {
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
        )?;
        let (_, path) = request
            .path
            .split_once(&format!("{PREFIX}/repos/{REPOSITORY}/"))
            .ok_or("another repository")?;
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let body = request.json();
        match (
            request.method.as_str(),
            &path.split('/').collect::<Vec<_>>()[..],
        ) {
            ("POST", ["check-runs"]) => {
                check_body("CreateCheckRunRequest", &body)?;
                require(
                    body["name"].is_string() && body["head_sha"].is_string(),
                    "a name and a commit are required",
                )?;
                let run = json!({ "id": self.check_runs.len() + 1, "history": [], "annotations": [], "author": request.header("authorization") });
                self.check_runs.push(run);
                Ok(Response::json(
                    201,
                    update(self.check_runs.last_mut().unwrap(), &body),
                ))
            }
            ("PATCH", ["check-runs", id]) => {
                check_body("UpdateCheckRunRequest", &body)?;
                let run = self
                    .check_runs
                    .iter_mut()
                    .find(|run| run["id"].as_u64() == id.parse().ok())
                    .ok_or("no such run")?;
                Ok(Response::json(200, update(run, &body)))
            }
            ("GET", ["commits", commit, "check-runs"]) => {
                // Somebody else's run fills the first page, so a client has to turn it.
                let ours: Vec<_> = self
                    .check_runs
                    .iter()
                    .filter(|run| run["head_sha"] == *commit)
                    .collect();
                Ok(match query.ends_with("&page=1") {
                    true => Response::json(
                        200,
                        &json!({ "check_runs": [{ "id": 999, "name": "holdout", "external_id": "other" }] }),
                    )
                    .with("link", "<https://github.invalid/next>; rel=\"next\""),
                    false => Response::json(200, &json!({ "check_runs": ours })),
                })
            }
            ("POST", ["statuses", _]) => {
                let states = ["error", "failure", "pending", "success"];
                require(
                    states.iter().any(|state| body["state"] == *state),
                    "no such state",
                )?;
                require(
                    body["description"]
                        .as_str()
                        .is_none_or(|text| text.chars().count() <= 140),
                    "description too long",
                )?;
                Ok(Response::json(201, &body))
            }
            _ => Err("no such route".to_owned()),
        }
    }
}

fn update<'a>(run: &'a mut Value, body: &Value) -> &'a Value {
    body.as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| run[key] = value.clone());
    run["history"]
        .as_array_mut()
        .unwrap()
        .push(body["status"].clone());
    run["annotations"].as_array_mut().unwrap().extend(
        body["output"]["annotations"]
            .as_array()
            .into_iter()
            .flatten()
            .cloned(),
    );
    run
}

/// The byte limits, and GitHub's own schemas where `scripts/test` has found them.
fn check_body(schema_name: &str, body: &Value) -> Result<(), String> {
    let output = &body["output"];
    require(
        ["summary", "text"]
            .iter()
            .all(|key| output[key].as_str().is_none_or(|text| text.len() <= 65_535)),
        "text too long",
    )?;
    let annotations = output["annotations"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    require(annotations.len() <= 50, "too many annotations")?;
    require(
        annotations.iter().all(|note| {
            note["title"]
                .as_str()
                .is_none_or(|title| title.len() <= 255)
        }),
        "title too long",
    )?;
    require(
        body.as_object()
            .is_some_and(|fields| !fields.values().any(Value::is_null)),
        "a field is null",
    )?;
    require(
        (body["status"] == "completed") == body["conclusion"].is_string(),
        "status and conclusion disagree",
    )?;
    let Ok(path) = std::env::var("HOLDOUT_GITHUB_SCHEMAS") else {
        return Ok(());
    };
    let description: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    jsonschema::validate(&description["components"]["schemas"][schema_name], body)
        .map_err(|error| error.to_string())
}

fn require(holds: bool, violation: &str) -> Result<(), String> {
    if holds {
        Ok(())
    } else {
        Err(violation.to_owned())
    }
}
