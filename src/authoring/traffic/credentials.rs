//! Puts placeholders in the place of the passwords and tokens in recorded requests.
//!
//! One credential always gets the same made-up value, so a login still fits its registration.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use holdout_core::plan::written_step;
use holdout_protocol::http::{Body, HttpStep, Variables};
use holdout_protocol::value::{Secrets, Value};
use regex::Regex;

/// A name with one of these words is that of a credential.
const WORDS: [&str; 12] = [
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "csrf",
    "jwt",
    "passw",
    "pwd",
    "secret",
    "session",
    "signature",
    "token",
];

const KEY_BYTES: usize = 12;

/// Matches a credential that is written inside a longer text, as in a GraphQL query.
static INLINE_CREDENTIAL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?i)(passw\w*|secret|token)\s*:\s*\\""#).ok());

/// Tells whether all that lies below a field of this name is a credential.
pub(super) fn holds_credentials(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["credential", "passw", "secret"]
        .iter()
        .any(|it| name.contains(it))
}

/// The name of the variable for each credential.
#[derive(Default)]
pub(super) struct Placeholders(BTreeMap<String, String>);

impl Placeholders {
    /// Gives the variable for a value that is sent under `name`, if it is a credential.
    pub(super) fn variable(&mut self, name: &str, text: &str) -> Option<String> {
        let letters = name.chars().filter(char::is_ascii_alphanumeric).take(40);
        let name = letters.collect::<String>().to_ascii_lowercase();
        let is_named = WORDS.iter().any(|word| name.contains(word))
            || ["auth", "key", "pass", "sig"].contains(&name.as_str())
            // `sort_key=name` is no credential.
            || (["auth", "key"].iter().any(|it| name.ends_with(it)) && text.len() >= KEY_BYTES);
        if is_named && !text.is_empty() && !self.0.contains_key(text) {
            let variable = format!("{name}-{}", self.0.len() + 1);
            self.0.insert(text.to_owned(), variable);
        }
        let is_distinctive = Secrets::BYTES.contains(&text.len());
        self.0
            .get(text)
            .filter(|_| is_named || is_distinctive)
            .cloned()
    }

    /// Tells whether a step still holds a credential, inside a longer text or in a body whose
    /// fields could not be told apart.
    pub(super) fn are_left_in(&self, step: &HttpStep) -> bool {
        if let Some(Body::Bytes(bytes)) = &step.request.body {
            let text = String::from_utf8_lossy(bytes).to_ascii_lowercase();
            let names_one = |word| text.contains(word);
            if ["passw", "secret", "token"].into_iter().any(names_one) {
                return true;
            }
        }
        if let Some(Body::Json(json)) = &step.request.body
            && INLINE_CREDENTIAL
                .iter()
                .any(|it| it.is_match(&json.to_json()))
        {
            return true;
        }
        // A credential may be a plain word, such as "password", which a name may hold as well.
        let is_random = |text: &&String| {
            Secrets::BYTES.contains(&text.len()) && !text.chars().all(char::is_alphabetic)
        };
        let credentials = self.0.keys().filter(is_random).cloned();
        let secrets = Secrets::default().with(credentials.collect::<Vec<_>>());
        secrets.is_none_or(|it| it.are_in(&Value::object(written_step(step))))
    }

    pub(super) fn into_variables(self) -> Variables {
        let with_value = |name: String| {
            let value = format!("Placeholder-for-{name}").into();
            (name, value)
        };
        self.0.into_values().map(with_value).collect()
    }
}
