//! Finds a plan's secrets. A secret may stand wherever a string may, so each one becomes its plain
//! string before the plan is read, and the readers need not know its tag.

use std::collections::BTreeSet;

use holdout_protocol::value::{Secrets, Value, tagged};

use crate::plan::protocol::Protocol;

const MAX_SECRETS: usize = 10_000;
const TOO_MANY: &str = "The plan has more than the limit of 10,000 different secrets.";

/// Gives a copy of the root without the tags of secrets, if it has any, and the secrets that they
/// held. The error is the rule that the plan breaks.
pub(super) fn reveal(root: &Value) -> Result<(Option<Value>, Secrets), &'static str> {
    let protocol = root.get("protocol").and_then(Value::as_str);
    let may_have_tags = protocol == Some(Protocol::HoldoutV1.name());
    if !may_have_tags || !root.holds(&is_secret) {
        return Ok((None, Secrets::default()));
    }

    let mut plain = root.clone();
    let mut found = BTreeSet::new();
    // A tag that holds no string of an allowed length stays, for a reader to refuse at its place.
    tagged::replace(&mut plain, "secret", &mut |value| {
        let secret = value.as_str()?;
        if !Secrets::BYTES.contains(&secret.len()) {
            return None;
        }
        found.insert(secret.to_owned());
        Some(value.clone())
    });
    if found.len() > MAX_SECRETS {
        return Err(TOO_MANY);
    }
    let secrets = Secrets::default().with(found).ok_or(TOO_MANY)?;
    Ok((Some(plain), secrets))
}

fn is_secret(value: &Value) -> bool {
    value.get(tagged::KEY).and_then(Value::as_str) == Some("secret")
}
