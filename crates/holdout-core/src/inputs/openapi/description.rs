//! Reads an OpenAPI description, of version 2 or 3, into the operations that can be drawn.

use holdout_protocol::http::SentRequest;
use holdout_protocol::value::{self, Value};

use super::links::{self, Link};
use super::schemas::{Values, resolved, simplified};
use crate::plan::syntax::{MAX_DEPTH, decode, yaml};

const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];
const MAX_BYTES: usize = 16 << 20;
const MAX_OPERATIONS: usize = 2000;
/// How deep in a response an ID is looked for.
const GIVEN_DEPTH: usize = 3;

pub struct Api {
    pub(super) operations: Vec<Operation>,
    pub(super) links: Vec<Link>,
    /// The names of the operations for which no request can be drawn.
    pub left_out: Vec<String>,
}

pub(super) struct Operation {
    pub(super) method: String,
    /// The path, with a parameter written as `{NAME}`.
    pub(super) path: String,
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Option<RequestBody>,
    /// The name and the JSONPath of each single value in a successful response, outermost first.
    pub(super) gives: Vec<(String, String)>,
    /// The header that takes a token, and what comes before the token.
    pub(super) credential: Option<(String, &'static str)>,
}

pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) location: Location,
    pub(super) is_required: bool,
    pub(super) values: Values,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Location {
    Path,
    Query,
    Header,
    Form,
}

pub(super) struct RequestBody {
    pub(super) is_form: bool,
    pub(super) values: Values,
    /// The names of its fields, at any depth.
    pub(super) fields: Vec<String>,
}

impl Api {
    /// Reads JSON or YAML. The error completes the sentence "The description ...".
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let root = parse(bytes)?;
        let is_openapi = root.get("openapi").or(root.get("swagger")).is_some();
        let Some(paths) = root
            .get("paths")
            .and_then(Value::as_object)
            .filter(|_| is_openapi)
        else {
            return Err("is no OpenAPI description with paths".to_owned());
        };
        let mut operations = Vec::new();
        let mut left_out = Vec::new();
        for (path, item) in paths
            .iter()
            .filter(|(path, _)| path.as_bytes().starts_with(b"/"))
        {
            let path = format!("{}{}", base_path(&root), path.lossy());
            let Some(item) = resolved(item, &root) else {
                left_out.push(path);
                continue;
            };
            for method in METHODS.into_iter().filter(|it| item.get(it).is_some()) {
                if operations.len() + left_out.len() >= MAX_OPERATIONS {
                    return Err("has more than the limit of 2,000 operations".to_owned());
                }
                match Operation::read(method, &path, item, &root) {
                    Some(operation) => operations.push(operation),
                    None => left_out.push(format!("{} {path}", method.to_ascii_uppercase())),
                }
            }
        }
        if operations.is_empty() {
            return Err("has no operation for which a request can be drawn".to_owned());
        }
        Ok(Self {
            links: links::find(&operations),
            operations,
            left_out,
        })
    }

    /// Lists the operations, each as its method and its path.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.operations.iter().map(Operation::name)
    }

    /// Gives the name of the operation that a request is for.
    pub fn name_of(&self, request: &SentRequest) -> Option<String> {
        let fitting = self.operations.iter().filter(|it| it.fits(request));
        let most_exact = fitting.min_by_key(|it| it.path.matches('{').count());
        most_exact.map(Operation::name)
    }
}

impl Operation {
    fn read(method: &str, path: &str, item: &Value, root: &Value) -> Option<Self> {
        let own = item.get(method)?;
        let mut operation = Self {
            method: method.to_ascii_uppercase(),
            path: path.to_owned(),
            parameters: Vec::new(),
            body: None,
            gives: gives(own, root),
            credential: credential(own, root),
        };
        let lists = [own, item].map(|holder| holder.get("parameters"));
        for parameter in lists.into_iter().flatten().flat_map(Value::children) {
            operation.add_parameter(resolved(parameter, root)?, root)?;
        }
        if let Some(body) = own.get("requestBody") {
            let content = resolved(body, root)?.get("content")?;
            let json = media(content, "json");
            let schema = json
                .or(media(content, "x-www-form-urlencoded"))?
                .get("schema");
            let anything = Value::object([("type", "object".into())]);
            let schema = schema.unwrap_or(&anything);
            operation.body = Some(RequestBody::read(schema, json.is_none(), root)?);
        }
        Some(operation)
    }

    fn add_parameter(&mut self, parameter: &Value, root: &Value) -> Option<()> {
        let name = parameter.get("name")?.as_str()?;
        let is_required = parameter.get("required") == Some(&Value::Bool(true));
        // Version 2 has a parameter's keywords in the parameter itself.
        let schema = parameter.get("schema").unwrap_or(parameter);
        let location = match parameter.get("in")?.as_str()? {
            "path" => Location::Path,
            "query" => Location::Query,
            "header" => Location::Header,
            "formData" => Location::Form,
            "body" => {
                self.body = Some(RequestBody::read(schema, false, root)?);
                return Some(());
            }
            // Cookies come from the service's own responses.
            _ => return Some(()),
        };
        let is_same = |it: &Parameter| it.name == name && it.location == location;
        if !self.parameters.iter().any(is_same) {
            self.parameters.push(Parameter {
                name: name.to_owned(),
                location,
                is_required,
                values: Values::of(schema, root, name)?,
            });
        }
        Some(())
    }

    fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    fn fits(&self, request: &SentRequest) -> bool {
        let own: Vec<_> = self.path.split('/').collect();
        let sent: Vec<_> = request.path().split('/').collect();
        let fits = |(own, sent): (&&str, &&str)| own == sent || own.contains('{');
        self.method == request.method && own.len() == sent.len() && own.iter().zip(&sent).all(fits)
    }
}

impl RequestBody {
    fn read(schema: &Value, is_form: bool, root: &Value) -> Option<Self> {
        let mut fields = Vec::new();
        add_single_values(&simplified(schema, root), "$", 0, &mut fields);
        Some(Self {
            is_form,
            values: Values::of(schema, root, "")?,
            fields: fields.into_iter().map(|(name, _)| name).collect(),
        })
    }
}

fn parse(bytes: &[u8]) -> Result<Value, String> {
    if bytes.len() > MAX_BYTES {
        return Err("is larger than the limit of 16 MiB".to_owned());
    }
    let text = decode(bytes, None).map_err(|why| format!("cannot be read: {why}"))?;
    let parsed = if text.trim_start().starts_with('{') {
        value::parse(text.as_bytes(), MAX_DEPTH).map_err(|it| (it.line, it.syntax.to_string()))
    } else {
        let parsed = yaml::parse_with_any_keys(&text);
        parsed.map_err(|(line, what)| (line, what.to_string()))
    };
    parsed.map_err(|(line, what)| format!("cannot be read at line {line}: {what}"))
}

/// Gives what stands before every path. The host of a server's address is of no account.
fn base_path(root: &Value) -> &str {
    let server = root
        .get("servers")
        .and_then(|it| it.children().next()?.get("url"));
    let address = server.or(root.get("basePath")).and_then(Value::as_str);
    let path = match address.unwrap_or_default().split_once("://") {
        Some((_, rest)) => rest.find('/').map_or("", |start| &rest[start..]),
        None => address.unwrap_or_default(),
    };
    let is_plain = path.starts_with('/') && !path.contains('{');
    if is_plain {
        path.trim_end_matches('/')
    } else {
        ""
    }
}

/// Finds the entry of `content` whose media type has this word.
fn media<'a>(content: &'a Value, word: &str) -> Option<&'a Value> {
    let mut entries = content.as_object()?.iter();
    Some(&entries.find(|(name, _)| name.lossy().contains(word))?.1)
}

fn gives(operation: &Value, root: &Value) -> Vec<(String, String)> {
    let responses = operation.get("responses").and_then(Value::as_object);
    let mut given = Vec::new();
    for (status, response) in responses.unwrap_or_default() {
        if status.as_bytes().starts_with(b"2")
            && let Some(response) = resolved(response, root)
            && let holder = response.get("content").and_then(|it| media(it, "json"))
            && let Some(schema) = holder.unwrap_or(response).get("schema")
        {
            add_single_values(&simplified(schema, root), "$", 0, &mut given);
        }
    }
    given.sort_by_key(|(_, path)| path.matches('[').count());
    given
}

/// Adds the name and the JSONPath of each property that is no list and no object.
fn add_single_values(schema: &Value, path: &str, depth: usize, found: &mut Vec<(String, String)>) {
    if depth >= GIVEN_DEPTH {
        return;
    }
    for branch in schema.get("anyOf").into_iter().flat_map(Value::children) {
        add_single_values(branch, path, depth, found);
    }
    if let Some(items) = schema.get("items") {
        add_single_values(items, &format!("{path}[0]"), depth + 1, found);
    }
    let properties = schema.get("properties").and_then(Value::as_object);
    for (key, property) in properties.unwrap_or_default() {
        let path = format!("{path}[{}]", Value::String(key.clone()).to_json());
        let before = found.len();
        add_single_values(property, &path, depth + 1, found);
        if found.len() == before
            && property
                .get("items")
                .or(property.get("properties"))
                .is_none()
        {
            found.push((key.lossy().into_owned(), path));
        }
    }
}

fn credential(operation: &Value, root: &Value) -> Option<(String, &'static str)> {
    let requirements = operation.get("security").or(root.get("security"))?;
    let (name, _) = requirements
        .children()
        .find_map(|it| it.as_object()?.first())?;
    let schemes = root
        .get("components")
        .and_then(|it| it.get("securitySchemes"));
    let scheme = schemes
        .or(root.get("securityDefinitions"))?
        .get(&name.lossy())?;
    let text = |key| scheme.get(key).and_then(Value::as_str);
    match (text("type")?, text("in")) {
        ("apiKey", Some("header")) => Some((text("name")?.to_owned(), "")),
        ("apiKey", _) => None,
        _ => Some(("authorization".to_owned(), "Bearer ")),
    }
}
