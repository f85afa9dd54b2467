//! A secret may stand wherever a string may. Each becomes its plain string before the plan is read.

use holdout_protocol::value::{Secrets, Value, tagged};

const MOST: usize = 10_000;

/// The document without its tags of secrets, if it has any. The error is the rule that it breaks.
pub(crate) fn reveal(root: &Value) -> Result<(Option<Value>, Secrets), &'static str> {
    let is_secret =
        |value: &Value| value.get(tagged::KEY).and_then(Value::as_str) == Some("secret");
    let has_tags = root.get("protocol").and_then(Value::as_str)
        == Some(crate::plan::Protocol::HoldoutV1.name());
    if !has_tags || !root.holds(&is_secret) {
        return Ok((None, Secrets::default()));
    }
    let (mut plain, mut found) = (root.clone(), std::collections::BTreeSet::new());
    tagged::replace(&mut plain, "secret", &mut |value| {
        found.insert(
            value
                .as_str()
                .filter(|secret| Secrets::BYTES.contains(&secret.len()))?
                .to_owned(),
        );
        Some(value.clone())
    });
    let secrets = (found.len() <= MOST)
        .then(|| Secrets::default().with(found))
        .flatten();
    Ok((
        Some(plain),
        secrets.ok_or("The plan has more than the limit of 10,000 different secrets.")?,
    ))
}
