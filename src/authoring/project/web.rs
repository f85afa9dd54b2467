//! Guesses how a web application in Python or Node is started, and which requests to begin with.

use holdout_protocol::runtime::{Language, Runtime};
use holdout_protocol::value::Value;
use regex::Regex;

use super::description::{Project, string_list};
use super::files::{Files, matches, words};
use super::program::first_group;

const PYTHON_PORT: u16 = 8000;
const NODE_PORT: u16 = 3000;
const MOST_ROUTES: usize = 20;
const NODE_FRAMEWORKS: [&str; 6] = [
    "express",
    "fastify",
    "koa",
    "hono",
    "@hapi/hapi",
    "@nestjs/core",
];
/// Matches the files that show or test an application, and are not one.
const NOT_THE_APPLICATION: &str = r"(^|/)(tests?|examples?|docs?|docs_src|benchmarks?|node_modules)/|(^|/)(conftest|test_[^/]*)\.py$";

pub(crate) struct WebApplication {
    /// The framework's name, for people.
    pub(crate) framework: &'static str,
    pub(crate) command: Vec<String>,
    pub(crate) port: u16,
    pub(super) setup: Vec<Vec<String>>,
    /// The file or the path of its OpenAPI description.
    pub(crate) openapi: Option<String>,
    /// The paths that take a `GET` with no parameter.
    pub(crate) routes: Vec<String>,
    /// The package of the server that the command starts, if that is not the framework's own.
    server: Option<&'static str>,
}

impl WebApplication {
    /// Finds the application in a project of this runtime, if it has one.
    pub(super) fn find(files: &Files, runtime: Runtime) -> Option<Self> {
        let found = if runtime.loads(Language::Python) {
            django(files)
                .or_else(|| fastapi(files))
                .or_else(|| flask(files))
        } else {
            node(files)
        };
        found.map(|application| application.with_requests(files))
    }

    /// Describes a service whose command the user has given.
    pub(super) fn given(files: &Files, command: Vec<String>, port: u16) -> Self {
        Self::new("as given", command, port).with_requests(files)
    }

    /// Gives the value of a plan's key `service`.
    pub(super) fn setting(&self) -> Value {
        let mut fields = vec![
            ("command", string_list(&self.command)),
            ("port", i64::from(self.port).into()),
        ];
        if !self.setup.is_empty() {
            fields.push((
                "setup",
                self.setup.iter().map(|it| string_list(it)).collect(),
            ));
        }
        Value::object(fields)
    }

    /// Turns the project into one whose plan starts this application.
    pub(super) fn take_over(self, project: &mut Project, files: &Files) {
        let dependencies = &mut project.dependencies;
        let is_listed = |name| {
            dependencies
                .files
                .iter()
                .any(|it| files.text(it).contains(name))
        };
        let missing = self.server.filter(|name| !is_listed(*name));
        dependencies.add.extend(missing.map(str::to_owned));
        // Most applications keep a database file or uploads beside their code.
        // A compiled one gets no copy, because the tree with its build would not fit.
        if project.program.is_none() {
            project.more_settings.push(("workspace", "writable".into()));
        }
        if project.runtime.loads(Language::JavaScript) {
            let port = ("PORT", self.port.to_string().into());
            project.more_settings.push(("env", Value::object([port])));
        }
        // Django's tests need its own runner, which makes their database.
        let has_plugin = is_listed_anywhere(files, r"pytest[-_]django");
        if self.framework == "Django" && !has_plugin {
            project.test_command = Some(words("python3 manage.py test"));
        }
        project.split_suite = None;
        project.why_not_split = None;
        project.service = Some(self);
    }

    fn new(framework: &'static str, command: Vec<String>, port: u16) -> Self {
        Self {
            framework,
            command,
            port,
            setup: Vec::new(),
            openapi: None,
            routes: Vec::new(),
            server: None,
        }
    }

    fn with_requests(mut self, files: &Files) -> Self {
        let mut described = files.matching(r"(^|/)(openapi|swagger)\.(json|ya?ml)$");
        described.retain(|path| !matches("(^|/)(tests?|examples?|node_modules)/", path));
        self.openapi = self.openapi.or(described.into_iter().next());
        self.routes = routes(files);
        self
    }
}

fn is_listed_anywhere(files: &Files, pattern: &str) -> bool {
    let lists = files.matching(
        r"(^|/)(requirements[^/]*\.(txt|in)|requirements/.*|pyproject\.toml|setup\.(cfg|py))$",
    );
    lists.iter().any(|path| matches(pattern, files.text(path)))
}

fn django(files: &Files) -> Option<WebApplication> {
    if !files.text("manage.py").contains("django") {
        return None;
    }
    let command = format!("python3 manage.py runserver --noreload 127.0.0.1:{PYTHON_PORT}");
    let ninja = sources(files, r"urls\.py$").find_map(|(_, text)| {
        first_group(r#"path\(\s*["']([\w/-]*)["'],\s*\w*api\w*\.urls"#, text)
    });
    Some(WebApplication {
        setup: vec![words("python3 manage.py migrate --verbosity 0")],
        openapi: ninja.map(|prefix| format!("/{prefix}openapi.json")),
        ..WebApplication::new("Django", words(&command), PYTHON_PORT)
    })
}

fn fastapi(files: &Files) -> Option<WebApplication> {
    let (module, name, is_factory) = python_application(files, "FastAPI")?;
    let factory = if is_factory { " --factory" } else { "" };
    let command = format!("python3 -m uvicorn {module}:{name} --port {PYTHON_PORT}{factory}");
    Some(WebApplication {
        openapi: Some("/openapi.json".to_owned()),
        server: Some("uvicorn"),
        setup: Vec::from_iter(
            files
                .has("alembic.ini")
                .then(|| words("python3 -m alembic upgrade head")),
        ),
        ..WebApplication::new("FastAPI", words(&command), PYTHON_PORT)
    })
}

fn flask(files: &Files) -> Option<WebApplication> {
    let (module, name, _) = python_application(files, "Flask")?;
    let flask = format!("python3 -m flask --app {module}:{name}");
    let makes_tables = sources(files, r"\.py$")
        .find_map(|(_, text)| first_group(r#"\.command\(["'](init-?db|create-?db)["']"#, text))
        .or(files
            .has("migrations/alembic.ini")
            .then(|| "db upgrade".to_owned()));
    let command = words(&format!("{flask} run --port {PYTHON_PORT}"));
    Some(WebApplication {
        setup: Vec::from_iter(makes_tables.map(|it| words(&format!("{flask} {it}")))),
        ..WebApplication::new("Flask", command, PYTHON_PORT)
    })
}

/// Finds an object of this class, or else a function that makes one. Gives its module, its name,
/// and whether it is such a function.
fn python_application(files: &Files, class: &str) -> Option<(String, String, bool)> {
    let object = format!(r"(?m)^(\w+)(?::\s*\w+)?\s*=\s*(?:\w+\.)?{class}\(");
    let find = |is_factory: bool| {
        sources(files, r"\.py$").find_map(|(path, text)| {
            let name = if is_factory {
                first_group(r"(?m)^def ((?:create|make|get)_app\w*)\(", text)
                    .filter(|_| text.contains(&format!("{class}(")))
            } else {
                first_group(&object, text)
            }?;
            let module = path.trim_start_matches("src/").trim_end_matches(".py");
            Some((
                module.trim_end_matches("/__init__").replace('/', "."),
                name,
                is_factory,
            ))
        })
    };
    find(false).or_else(|| find(true))
}

fn node(files: &Files) -> Option<WebApplication> {
    let package: serde_json::Value = serde_json::from_str(files.text("package.json")).ok()?;
    let is_used = |name: &&str| package["dependencies"].get(name).is_some();
    let framework = NODE_FRAMEWORKS.into_iter().find(is_used)?;
    let script = package["scripts"]["start"]
        .as_str()
        .map(|it| it.replace("nodemon", "node"));
    let command = match script {
        Some(script) if matches(r"^node( [\w./=-]+)+$", &script) => words(&script),
        Some(script) => vec!["sh".to_owned(), "-c".to_owned(), script],
        None => {
            let names = [
                "server.js",
                "app.js",
                "index.js",
                "src/server.js",
                "src/index.js",
            ];
            let file = names
                .into_iter()
                .find(|it| files.text(it).contains("listen("))?;
            words(&format!("node {file}"))
        }
    };
    let port = sources(files, r"\.[cm]?[jt]s$").find_map(|(_, text)| {
        first_group(r"(?i)(?:\.listen\(\s*|\bport\s*[=:]\s*)(\d{4})\b", text)
            .filter(|_| text.contains("listen(") && !text.contains("env.PORT"))?
            .parse()
            .ok()
    });
    Some(WebApplication::new(
        framework,
        command,
        port.unwrap_or(NODE_PORT),
    ))
}

/// Finds the paths of plain `GET` routes. A prefix that another file gives is missed.
fn routes(files: &Files) -> Vec<String> {
    let mut routes = vec!["/".to_owned()];
    let Ok(route) = Regex::new(r#"\w\.(?:get|route)\(\s*["'](/[\w./-]*)["']"#) else {
        return routes;
    };
    for (_, text) in sources(files, r"\.(py|[cm]?[jt]s)$") {
        let prefix = first_group(
            r#"(?:Blueprint|APIRouter)\([^)]*prefix=["'](/[\w/-]*\w)"#,
            text,
        );
        for found in route.captures_iter(text) {
            let path = format!("{}{}", prefix.as_deref().unwrap_or_default(), &found[1]);
            if routes.len() < MOST_ROUTES && !routes.contains(&path) {
                routes.push(path);
            }
        }
    }
    routes
}

/// Gives the path and the text of the application's files that match, from the top down.
fn sources<'a>(
    files: &'a Files,
    pattern: &str,
) -> impl Iterator<Item = (String, &'a str)> + use<'a> {
    let others = files.matching(NOT_THE_APPLICATION);
    let mut paths = files.matching(pattern);
    paths.retain(|path| others.binary_search(path).is_err());
    paths.sort_by_key(|path| path.matches('/').count());
    paths.into_iter().map(|path| {
        let text = files.text(&path);
        (path, text)
    })
}
