//! A stand-in for a repository on GitHub, with all that `holdout setup` reads and changes: files,
//! branches, pull requests, environments, secrets, Apps and rulesets.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use crypto_box::SecretKey;
use serde_json::{Value, json};

use super::app_key::{KEY_PAIR, app_behind};
use super::github::{GitHub, REPOSITORY, Trouble};
use super::http::{Request, Response};
use super::sha256;

pub(crate) const ADMIN_TOKEN: &str = "ghp_administratorsTokenForTests";
const SECRET_KEY: [u8; 32] = [7; 32];

pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// What is in the repository and its settings.
#[derive(Clone, Default, PartialEq, Debug)]
pub(crate) struct Settings {
    /// The files of each branch.
    pub(crate) branches: BTreeMap<String, Files>,
    pub(crate) pulls: Vec<Value>,
    /// Each environment's settings, and the branches that it lets in.
    pub(crate) environments: BTreeMap<String, (Value, Vec<Value>)>,
    /// The secrets in clear, and the variables, by their path below the repository's.
    pub(crate) secrets: BTreeMap<String, String>,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) rulesets: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct Hosted {
    pub(crate) settings: Settings,
    pub(crate) administrators: Vec<&'static str>,
    pub(crate) is_free_and_private: bool,
    pub(crate) is_enterprise_server: bool,
    /// The manifest of each App that has been confirmed. Its ID is its position, from 1.
    pub(crate) apps: Vec<Value>,
    pub(crate) installed: Vec<u64>,
    /// Whether somebody merges each pull request as soon as it is asked about.
    pub(crate) merges: bool,
    /// The number of the request that is to fail, and whether it is carried out all the same.
    pub(crate) fault: Option<(usize, bool)>,
    pub(crate) requests: usize,
    unused_codes: Vec<String>,
    /// Git's objects. A blob is one file with no name, and a commit is its tree.
    objects: BTreeMap<String, Files>,
}

pub(crate) struct Hosting {
    pub(crate) github: GitHub,
    hosted: Arc<Mutex<Hosted>>,
}

impl Hosting {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let mut hosted = Hosted {
            administrators: vec!["first", "second"],
            merges: true,
            ..Hosted::default()
        };
        let files = files
            .iter()
            .map(|&(path, text)| (path.to_owned(), text.into()));
        hosted
            .settings
            .branches
            .insert("main".to_owned(), files.collect());
        let hosted = Arc::new(Mutex::new(hosted));
        let served = Arc::clone(&hosted);
        let github =
            GitHub::new(move |request| Some(Trouble::Reply(served.lock().unwrap().serve(request))));
        Self { github, hosted }
    }

    pub(crate) fn hosted(&self) -> MutexGuard<'_, Hosted> {
        self.hosted.lock().unwrap()
    }

    /// Gives the text of a file on the default branch.
    pub(crate) fn file(&self, path: &str) -> String {
        String::from_utf8(self.hosted().settings.branches["main"][path].clone()).unwrap()
    }
}

impl Hosted {
    /// Makes an App of a manifest, as its owner does in a browser, and gives the code for its key.
    pub(crate) fn confirm_app(&mut self, manifest: Value) -> String {
        self.apps.push(manifest);
        self.unused_codes.push(self.apps.len().to_string());
        self.apps.len().to_string()
    }

    fn serve(&mut self, request: &Request) -> Response {
        self.requests += 1;
        match self.fault {
            Some((number, is_carried_out)) if number == self.requests => {
                if is_carried_out {
                    self.route(request);
                }
                // holdout would try again after a status of 500, and so hide the fault.
                Response::error(400, "a fault")
            }
            _ => self
                .route(request)
                .unwrap_or(Response::error(404, "Not Found")),
        }
    }

    fn route(&mut self, request: &Request) -> Option<Response> {
        let target = request.path.strip_prefix("/api/v3")?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let origin = format!("http://{}", request.header("host"));
        let page_of = |id: u64| format!("{origin}/apps/app-{id}");
        let own = format!("/repos/{REPOSITORY}");

        if path == "/meta" {
            return ok(
                json!({ "installed_version": self.is_enterprise_server.then_some("3.17.0") }),
            );
        }
        if let Some(code) = path.strip_prefix("/app-manifests/") {
            let code = code.strip_suffix("/conversions")?;
            self.unused_codes
                .remove(self.unused_codes.iter().position(|it| it == code)?);
            let id: u64 = code.parse().ok()?;
            return ok(json!({ "id": id, "pem": KEY_PAIR.0, "html_url": page_of(id) }));
        }
        if let Some(id) = app_behind(request, &KEY_PAIR.2) {
            let permissions = &self.apps.get(id as usize - 1)?["default_permissions"];
            let is_installed = self.installed.contains(&id);
            return match path.strip_prefix(&own).unwrap_or(path) {
                "/app" => ok(json!({ "html_url": page_of(id), "permissions": permissions })),
                "/installation" if is_installed => ok(json!({ "id": 42 })),
                _ => None,
            };
        }
        if request.header("authorization") != format!("Bearer {ADMIN_TOKEN}") {
            return Some(Response::error(401, "Bad credentials"));
        }
        let path = path.strip_prefix(&own)?.trim_start_matches('/');
        let parts: Vec<_> = path.split('/').collect();
        match parts[0] {
            "" => ok(json!({
                "default_branch": "main",
                "html_url": format!("{origin}/{REPOSITORY}"),
                "owner": { "login": "acme", "type": "Organization" },
                "permissions": { "admin": !self.administrators.is_empty() },
            })),
            "collaborators" => {
                let person = |login, is_admin| json!({ "login": login, "type": "User", "permissions": { "admin": is_admin } });
                let administrators = self.administrators.iter().map(|&it| person(it, true));
                ok(administrators.chain([person("writer", false)]).collect())
            }
            "rulesets" | "rules" | "environments" if self.is_free_and_private => {
                Some(Response::error(
                    403,
                    "Upgrade to GitHub Pro or make this repository public to enable this feature.",
                ))
            }
            "rulesets" | "rules" => self.rules(request, &parts),
            "environments" | "actions" => self.secrets(request, path, &parts),
            "pulls" => self.pulls(request, query, &parts),
            "contents" => self.contents(&path["contents/".len()..], query),
            "codeowners" => {
                let file = self.settings.branches["main"].get(".github/CODEOWNERS")?;
                let text = String::from_utf8_lossy(file);
                let faulty = text.lines().zip(1..).filter(|it| it.0.contains("@nobody"));
                let errors: Vec<_> = faulty
                    .map(|it| json!({ "line": it.1, "kind": "Unknown owner" }))
                    .collect();
                ok(json!({ "errors": errors }))
            }
            _ => self.git(request, &parts),
        }
    }

    fn rules(&mut self, request: &Request, parts: &[&str]) -> Option<Response> {
        let rulesets = &mut self.settings.rulesets;
        match (request.method.as_str(), parts) {
            ("GET", ["rulesets"]) => ok(json!(rulesets)),
            ("GET", ["rulesets", id]) => ok(rulesets.get(id.parse::<usize>().ok()?)?.clone()),
            ("GET", ["rules", "branches", "main"]) => {
                let rule_of = |ruleset: &Value| {
                    let mut rule = ruleset["rules"][0].clone();
                    rule["ruleset_id"] = ruleset["id"].clone();
                    rule
                };
                ok(rulesets.iter().map(rule_of).collect())
            }
            (method, _) => {
                let mut ruleset = request.json();
                let id = parts
                    .get(1)
                    .map_or(rulesets.len(), |id| id.parse().unwrap());
                ruleset["id"] = id.into();
                ruleset["source_type"] = "Repository".into();
                if method == "POST" {
                    rulesets.push(ruleset.clone());
                }
                rulesets[id] = ruleset.clone();
                ok(ruleset)
            }
        }
    }

    fn secrets(&mut self, request: &Request, path: &str, parts: &[&str]) -> Option<Response> {
        let Settings {
            environments,
            secrets,
            variables,
            ..
        } = &mut self.settings;
        let body = request.json();
        if let ("PUT", ["environments", name]) = (request.method.as_str(), parts) {
            environments.entry(name.to_string()).or_default().0 = body.clone();
        }
        let mut environment = None;
        let mut rest = &parts[1..];
        if parts[0] == "environments" {
            environment = Some(environments.get_mut(parts[1])?);
            rest = &parts[2..];
        }
        let key = SecretKey::from(SECRET_KEY);
        match (request.method.as_str(), rest) {
            (_, []) => ok(environment?.0.clone()),
            ("GET", ["deployment-branch-policies"]) => {
                ok(json!({ "branch_policies": environment?.1 }))
            }
            ("POST", ["deployment-branch-policies"]) => {
                environment?.1.push(body.clone());
                ok(body)
            }
            ("GET", ["secrets" | "organization-secrets"]) => {
                let names = secrets
                    .keys()
                    .filter_map(|it| it.strip_prefix(&format!("{path}/")));
                ok(json!({ "secrets": Vec::from_iter(names.map(|name| json!({ "name": name }))) }))
            }
            ("GET", ["secrets", "public-key"]) => {
                ok(json!({ "key_id": "1", "key": BASE64_STANDARD.encode(key.public_key()) }))
            }
            ("PUT", ["secrets", _]) if body["key_id"] == "1" => {
                let sealed = BASE64_STANDARD
                    .decode(body["encrypted_value"].as_str()?)
                    .ok()?;
                secrets.insert(
                    path.to_owned(),
                    String::from_utf8(key.unseal(&sealed).ok()?).ok()?,
                );
                no_content()
            }
            ("GET", ["variables", _]) => ok(json!({ "value": variables.get(path)? })),
            ("PATCH", ["variables", _]) => {
                *variables.get_mut(path)? = body["value"].as_str()?.to_owned();
                no_content()
            }
            ("POST", ["variables"]) => {
                let path = format!("{path}/{}", body["name"].as_str()?);
                if variables.contains_key(&path) {
                    return Some(Response::error(409, "Already exists"));
                }
                variables.insert(path, body["value"].as_str()?.to_owned());
                ok(json!({}))
            }
            _ => None,
        }
    }

    fn pulls(&mut self, request: &Request, query: &str, parts: &[&str]) -> Option<Response> {
        let Settings {
            pulls, branches, ..
        } = &mut self.settings;
        match (request.method.as_str(), parts) {
            ("GET", [_]) => {
                let is_asked = |pull: &&Value| {
                    pull["state"] == "open"
                        && query
                            .contains(&format!("head=acme%3A{}&", pull["head"].as_str().unwrap()))
                };
                ok(pulls.iter().filter(is_asked).cloned().collect())
            }
            ("POST", [_]) => {
                let mut pull = request.json();
                branches.get(pull["head"].as_str()?)?;
                pull["number"] = pulls.len().into();
                pull["state"] = "open".into();
                pull["html_url"] =
                    format!("https://github.example/{REPOSITORY}/pull/{}", pulls.len()).into();
                pulls.push(pull.clone());
                ok(pull)
            }
            ("GET", [_, number]) => {
                let pull = pulls.get_mut(number.parse::<usize>().ok()?)?;
                pull["state"] = "closed".into();
                pull["merged"] = self.merges.into();
                if self.merges {
                    branches.insert("main".to_owned(), branches[pull["head"].as_str()?].clone());
                }
                ok(pull.clone())
            }
            _ => None,
        }
    }

    fn contents(&self, path: &str, query: &str) -> Option<Response> {
        let files = self
            .settings
            .branches
            .get(query.strip_prefix("ref=").unwrap_or("main"))?;
        if let Some(bytes) = files.get(path) {
            return Some(Response {
                status: 200,
                headers: Vec::new(),
                body: bytes.clone(),
            });
        }
        let within = files
            .keys()
            .filter(|it| it.starts_with(&format!("{path}/")));
        let entries: Vec<_> = within.map(|it| json!({ "path": it })).collect();
        (!entries.is_empty()).then(|| Response::json(200, &json!(entries)))
    }

    fn git(&mut self, request: &Request, parts: &[&str]) -> Option<Response> {
        let body = request.json();
        let object = |id: &Value| self.objects.get(id.as_str()?).cloned();
        let files = match (request.method.as_str(), parts) {
            ("GET", ["branches", "main", "protection"]) => {
                return Some(Response::error(404, "Branch not protected"));
            }
            ("GET", ["branches", "main"]) => {
                let id = self.store(self.settings.branches["main"].clone());
                return ok(json!({ "commit": { "sha": id, "commit": { "tree": { "sha": id } } } }));
            }
            ("GET", ["compare", range]) => {
                let branches = &self.settings.branches;
                let files = branches.get(range.strip_prefix("main...")?)?.iter();
                let changed =
                    files.filter(|(path, bytes)| branches["main"].get(*path) != Some(bytes));
                let files: Vec<_> = changed.map(|it| json!({ "filename": it.0 })).collect();
                return ok(json!({ "files": files }));
            }
            ("GET", ["git", "ref", "heads", name]) => self.settings.branches.get(*name)?.clone(),
            ("POST", ["git", "blobs"]) => Files::from([(
                String::new(),
                BASE64_STANDARD.decode(body["content"].as_str()?).ok()?,
            )]),
            ("POST", ["git", "trees"]) => {
                let mut files = object(&body["base_tree"]).unwrap_or_default();
                for entry in body["tree"].as_array()? {
                    files.insert(
                        entry["path"].as_str()?.to_owned(),
                        object(&entry["sha"])?.remove("")?,
                    );
                }
                files
            }
            ("POST", ["git", "commits"]) => {
                object(&body["parents"][0]).and(object(&body["tree"]))?
            }
            ("POST", ["git", "refs"]) => {
                let (name, files) = (
                    body["ref"].as_str()?.strip_prefix("refs/heads/")?,
                    object(&body["sha"])?,
                );
                if self.settings.branches.contains_key(name) {
                    return Some(Response::error(422, "Reference already exists"));
                }
                self.settings
                    .branches
                    .insert(name.to_owned(), files.clone());
                files
            }
            _ => return None,
        };
        ok(json!({ "sha": self.store(files) }))
    }

    fn store(&mut self, files: Files) -> String {
        let id = sha256(format!("{files:?}"));
        self.objects.insert(id.clone(), files);
        id
    }
}

fn ok(body: Value) -> Option<Response> {
    Some(Response::json(200, &body))
}

fn no_content() -> Option<Response> {
    Some(Response {
        status: 204,
        headers: Vec::new(),
        body: Vec::new(),
    })
}
