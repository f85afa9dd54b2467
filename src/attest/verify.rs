//! Checks an attestation against a key, the clock, and what its reader expects.

use holdout_core::verdict::Verdict;
use holdout_protocol::text::quoted;
use jiff::{SignedDuration, Timestamp};

use super::envelope;
use super::keys::PublicKey;
use super::statement::{PREDICATE_TYPE, STATEMENT_TYPE, Statement, VERSION};

const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(15);

/// What is `None` is not checked, but for an audience or a nonce: a statement that has one is for that reader alone.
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
    let statement = serde_json::from_slice::<Statement>(&envelope::open(attestation, key)?)
        .ok()
        .filter(|statement| {
            statement.kind == STATEMENT_TYPE
                && statement.predicate_type == PREDICATE_TYPE
                && statement.predicate.holdout.version == VERSION
        });
    let statement =
        statement.ok_or("its statement is not one of holdout's, or is of a later version")?;
    let claims = &statement.predicate.holdout;
    let other = |key: &str| claims.others.get(key).and_then(|value| value.as_str());
    let commit = statement
        .subject
        .iter()
        .find_map(|subject| subject.digest.get("gitCommit"))
        .map(String::as_str);
    if commit.is_none() && expected.commit.as_ref() == Some(&claims.head) {
        return Err("the tree that was tested was not exactly that commit's".to_owned());
    }
    for (name, wanted, found, is_always_checked) in [
        (
            "repository",
            Some(&expected.repository),
            Some(&*claims.repository),
            true,
        ),
        ("plan", Some(&expected.plan), Some(&*claims.plan), true),
        (
            "commit",
            expected.commit.as_ref(),
            commit,
            expected.tree.is_none(),
        ),
        (
            "tree",
            expected.tree.as_ref(),
            Some(&*claims.tree),
            expected.commit.is_none(),
        ),
        ("base", expected.base.as_ref(), other("base"), false),
        (
            "image",
            expected.image.as_ref(),
            Some(&*claims.image),
            false,
        ),
        (
            "tool",
            expected.tool.as_ref(),
            Some(&*claims.tool_sha256),
            false,
        ),
        (
            "audience",
            expected.audience.as_ref(),
            other("audience"),
            true,
        ),
        ("nonce", expected.nonce.as_ref(), other("nonce"), true),
    ] {
        let wanted = wanted.map(String::as_str);
        if (wanted.is_some() || is_always_checked) && wanted != found {
            let [found, wanted] =
                [found, wanted].map(|value| value.map_or("none".to_owned(), quoted));
            return Err(format!(
                "its {name} is {found}, and --{name} expects {wanted}"
            ));
        }
    }
    let time = |text: &str| {
        text.parse::<Timestamp>()
            .map_err(|_| "one of its times cannot be read")
    };
    if time(&claims.issued)?.duration_since(now) > CLOCK_SKEW {
        return Err(format!(
            "it was issued at {}, which is in the future",
            claims.issued
        ));
    }
    if now.duration_since(time(&claims.expires)?) > CLOCK_SKEW {
        return Err(format!("it expired at {}", claims.expires));
    }
    let verdicts = [Verdict::Verified, Verdict::OracleRed, Verdict::CannotVerify];
    verdicts
        .into_iter()
        .find(|verdict| verdict.name() == claims.verdict)
        .ok_or("its verdict is unknown".to_owned())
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
