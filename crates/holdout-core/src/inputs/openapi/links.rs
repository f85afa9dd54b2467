//! Works out which operation gives a value that another needs, from their paths and names alone.
//!
//! A wrong guess costs only strength: the request then gets a 404 from both sides.

use holdout_protocol::http::Source;

use super::description::{Location, Operation};

const TOKEN_NAMES: [&str; 5] = ["accesstoken", "token", "jwt", "apikey", "access"];
const KEY_NAMES: [&str; 5] = ["id", "uuid", "slug", "key", "name"];

/// A value that one operation's response gives to the requests of another.
pub(super) struct Link {
    /// The position of the operation that needs the value.
    pub(super) consumer: usize,
    /// The name of its parameter or its field. It is `None` for its token.
    pub(super) input: Option<String>,
    pub(super) producer: usize,
    pub(super) source: Source,
    /// The name of the capture. All links to one value have the same.
    pub(super) variable: String,
}

/// An operation's position, and the name and the JSONPath of a value that it gives.
type Given = (usize, String, String);

pub(super) fn find(operations: &[Operation]) -> Vec<Link> {
    let mut links = Vec::new();
    for (consumer, operation) in operations.iter().enumerate() {
        let mut needs = Vec::new();
        for parameter in &operation.parameters {
            let given = match parameter.location {
                Location::Path => of_collection(operations, operation, &parameter.name),
                _ => None,
            };
            let given = given.or_else(|| by_name(operations, &parameter.name));
            needs.push((Some(&parameter.name), given));
        }
        let fields = operation.body.iter().flat_map(|body| &body.fields);
        needs.extend(fields.map(|name| (Some(name), by_name(operations, name))));
        if operation.credential.is_some() {
            needs.push((None, token_producer(operations, operation)));
        }
        for (input, given) in needs {
            if let Some((producer, name, path)) = given.filter(|(it, ..)| *it != consumer)
                && let Ok(source) = Source::json(&path)
            {
                links.push(Link {
                    consumer,
                    input: input.cloned(),
                    producer,
                    source,
                    variable: format!("{}_{producer}", normalized(&name)),
                });
            }
        }
    }
    links
}

/// Finds the operation that makes the account which `login` needs.
pub(super) fn registration(operations: &[Operation], login: usize) -> Option<usize> {
    (0..operations.len()).find(|&position| {
        let operation = &operations[position];
        let mut fields = operation.body.iter().flat_map(|body| &body.fields);
        let is_open = operation.method == "POST" && operation.credential.is_none();
        position != login && is_open && !is_login(operation) && fields.any(|it| it == "password")
    })
}

/// Finds the value for `/orders/{id}` in what `POST /orders` gives, or else `GET /orders`.
fn of_collection(operations: &[Operation], consumer: &Operation, name: &str) -> Option<Given> {
    let (collection, _) = consumer.path.split_once(&format!("/{{{name}}}"))?;
    ["POST", "GET"].into_iter().find_map(|method| {
        let is_producer =
            |it: &Operation| it.method == method && it.path.trim_end_matches('/') == collection;
        key_given_by(operations, operations.iter().position(is_producer)?, name)
    })
}

/// Finds the value for `order_id` in what a `POST` to a path that ends in `orders` gives.
fn by_name(operations: &[Operation], name: &str) -> Option<Given> {
    let normalized_name = normalized(name);
    let stem = normalized_name
        .strip_suffix("id")
        .filter(|it| it.len() > 2)?;
    let stem = stem.strip_suffix('y').unwrap_or(stem);
    let producer = operations.iter().position(|operation| {
        let last = operation.path.trim_end_matches('/').rsplit('/').next();
        operation.method == "POST"
            && last.is_some_and(|it| !it.starts_with('{') && normalized(it).starts_with(stem))
    })?;
    key_given_by(operations, producer, name)
}

fn key_given_by(operations: &[Operation], producer: usize, name: &str) -> Option<Given> {
    let operation = &operations[producer];
    let wanted = normalized(name);
    let key = KEY_NAMES.into_iter().find(|key| wanted.ends_with(key));
    // Many descriptions say nothing of their responses.
    if operation.gives.is_empty() && operation.method == "POST" {
        return key.map(|key| (producer, key.to_owned(), format!("$..{key}")));
    }
    let named = |name: &str| {
        operation
            .gives
            .iter()
            .find(|(own, _)| normalized(own) == name)
    };
    let (name, path) = named(&wanted).or_else(|| named(key?))?;
    Some((producer, name.clone(), path.clone()))
}

/// Finds the operation that gives a token. Of several, it takes the one nearest to the consumer's path.
fn token_producer(operations: &[Operation], consumer: &Operation) -> Option<Given> {
    let mut best = None;
    for (position, operation) in operations.iter().enumerate() {
        if operation.method != "POST" || operation.credential.is_some() {
            continue;
        }
        let is_token = |(name, _): &&(String, String)| TOKEN_NAMES.contains(&&*normalized(name));
        let described = operation.gives.iter().find(is_token).cloned();
        let segments = operation.path.split('/').zip(consumer.path.split('/'));
        let nearness = segments.take_while(|(own, other)| own == other).count();
        let rank = (nearness, described.is_some());
        let guessed = is_login(operation)
            .then(|| ("token".to_owned(), "$..['access_token','token']".to_owned()));
        if let Some((name, path)) = described.or(guessed)
            && best.as_ref().is_none_or(|(highest, _)| rank > *highest)
        {
            best = Some((rank, (position, name, path)));
        }
    }
    best.map(|(_, given)| given)
}

pub(super) fn is_login(operation: &Operation) -> bool {
    let path = normalized(&operation.path);
    ["login", "signin", "token", "session"]
        .iter()
        .any(|it| path.contains(it))
}

/// Gives the same word for `order_id`, `orderId` and `order-id`.
fn normalized(name: &str) -> String {
    let letters = name.chars().filter(char::is_ascii_alphanumeric).take(64);
    letters.map(|it| it.to_ascii_lowercase()).collect()
}
