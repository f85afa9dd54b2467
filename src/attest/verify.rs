//! Checks an attestation against a key, the clock, and what its reader expects.

use holdout_core::verdict::Verdict;
use holdout_protocol::text::quoted;
use jiff::{SignedDuration, Timestamp};

use super::envelope;
use super::keys::PublicKey;
use super::statement::{Claims, Statement};

/// How far the signer's clock and the reader's may differ.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(15);

/// What the reader of an attestation expects it to say. A field that is `None` is not checked, with
/// two exceptions. A statement that has an audience or a nonce is for that reader alone, so those
/// must always match. And a reader must name the commit, the tree or both.
#[derive(Default)]
pub(crate) struct Expected {
    pub(crate) repository: String,
    pub(crate) plan: String,
    pub(crate) commit: Option<String>,
    pub(crate) tree: Option<String>,
    pub(crate) base: Option<String>,
    pub(crate) image: Option<String>,
    pub(crate) tool: Option<String>,
    pub(crate) audience: Option<String>,
    pub(crate) nonce: Option<String>,
}

/// Gives the verdict that the key vouches for. The error says why the attestation is not valid.
pub(crate) fn verify(
    attestation: &[u8],
    key: &PublicKey,
    expected: &Expected,
    now: Timestamp,
) -> Result<Verdict, String> {
    let payload = envelope::open(attestation, key)?;
    let statement = Statement::parse(&payload)
        .ok_or("its statement is not one of holdout's, or is of a later version")?;
    let claims = &statement.predicate.holdout;
    check_expectations(&statement, expected)?;
    check_times(claims, now)?;
    [Verdict::Verified, Verdict::OracleRed, Verdict::CannotVerify]
        .into_iter()
        .find(|verdict| verdict.name() == claims.verdict)
        .ok_or_else(|| "its verdict is unknown".to_owned())
}

fn check_expectations(statement: &Statement, expected: &Expected) -> Result<(), String> {
    let claims = &statement.predicate.holdout;
    let commit = statement.commit();
    if commit.is_none() && expected.commit.as_ref() == Some(&claims.head) {
        return Err("the tree that was tested was not exactly that commit's".to_owned());
    }
    require_equal(
        "repository",
        Some(&expected.repository),
        Some(&claims.repository),
    )?;
    require_equal("plan", Some(&expected.plan), Some(&claims.plan))?;
    // Each of the commit and the tree may be left out only if the other is named.
    if expected.commit.is_some() || expected.tree.is_none() {
        require_equal("commit", expected.commit.as_deref(), commit)?;
    }
    if expected.tree.is_some() || expected.commit.is_none() {
        require_equal("tree", expected.tree.as_deref(), Some(&claims.tree))?;
    }
    if let Some(base) = &expected.base {
        require_equal("base", Some(base), claims.optional_text("base"))?;
    }
    if let Some(image) = &expected.image {
        require_equal("image", Some(image), Some(&claims.image))?;
    }
    if let Some(tool) = &expected.tool {
        require_equal("tool", Some(tool), Some(&claims.tool_sha256))?;
    }
    let audience = claims.optional_text("audience");
    require_equal("audience", expected.audience.as_deref(), audience)?;
    let nonce = claims.optional_text("nonce");
    require_equal("nonce", expected.nonce.as_deref(), nonce)
}

/// Compares one claim with what the reader wants. `name` is also the name of the reader's flag.
fn require_equal(name: &str, wanted: Option<&str>, found: Option<&str>) -> Result<(), String> {
    if wanted == found {
        return Ok(());
    }
    let found = found.map_or("none".to_owned(), quoted);
    let wanted = wanted.map_or("none".to_owned(), quoted);
    Err(format!(
        "its {name} is {found}, and --{name} expects {wanted}"
    ))
}

fn check_times(claims: &Claims, now: Timestamp) -> Result<(), String> {
    let issued = parse_time(&claims.issued)?;
    if issued.duration_since(now) > CLOCK_SKEW {
        return Err(format!(
            "it was issued at {}, which is in the future",
            claims.issued
        ));
    }
    let expires = parse_time(&claims.expires)?;
    if now.duration_since(expires) > CLOCK_SKEW {
        return Err(format!("it expired at {}", claims.expires));
    }
    Ok(())
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    text.parse().map_err(|_| "one of its times cannot be read")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_sample_is_valid_for_its_lifetime_and_fifteen_seconds_at_each_end() {
        let attestation = include_bytes!("../../tests/samples/attestation-v1.json");
        let key = PublicKey::parse(include_str!("../../tests/samples/attestation-v1.pub")).unwrap();
        let statement: Statement =
            serde_json::from_slice(&envelope::open(attestation, &key).unwrap()).unwrap();
        let claims = statement.predicate.holdout;
        let expected = Expected {
            repository: claims.repository,
            plan: claims.plan,
            commit: Some(claims.head),
            ..Expected::default()
        };
        for (time, shift, is_valid) in [
            (&claims.issued, -16, false),
            (&claims.issued, -15, true),
            (&claims.expires, 15, true),
            (&claims.expires, 16, false),
        ] {
            let now = time.parse::<Timestamp>().unwrap() + SignedDuration::from_secs(shift);
            assert_eq!(
                verify(attestation, &key, &expected, now).ok(),
                is_valid.then_some(Verdict::Verified),
                "{shift}"
            );
        }
    }
}
