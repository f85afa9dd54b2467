//! Defines what is signed: in-toto's statement of a test result, with holdout's own claims in it.

use std::collections::BTreeMap;
use std::time::Duration;

use holdout_core::report::{PublicView, TESTS_REST_ON};
use holdout_core::verdict::{Conclusion, Verdict};
use holdout_protocol::digest::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "https://in-toto.io/attestation/test-result/v0.1";
/// The version of [`Claims`].
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    subject: Vec<Resource>,
    predicate_type: String,
    pub(super) predicate: Predicate,
}

#[derive(Serialize, Deserialize)]
struct Resource {
    name: String,
    digest: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Predicate {
    /// `PASSED` or `FAILED`. in-toto has no value for an error, so only VERIFIED is `PASSED`.
    result: String,
    configuration: Vec<Resource>,
    pub(super) holdout: Claims,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Claims {
    version: u32,
    pub(super) verdict: String,
    pub(super) repository: String,
    /// The checkout's head, whether or not the tree was that commit's.
    pub(super) head: String,
    pub(super) tree: String,
    pub(super) plan: String,
    pub(super) image: String,
    pub(super) tool_sha256: String,
    tool_version: String,
    /// The time of signing. Both times are in RFC 3339.
    pub(super) issued: String,
    pub(super) expires: String,
    planned: usize,
    /// The claims that a statement may lack: `base`, `audience`, `nonce`, `evidence_sha256`,
    /// `container_runtime`, `completed`, `passed`, `approvals`, `tests` and `tests_rest_on`.
    #[serde(flatten)]
    optional: BTreeMap<String, Value>,
}

/// What a statement says beyond the run's public view.
pub(super) struct Issuance<'a> {
    pub(super) repository: &'a str,
    pub(super) audience: Option<&'a str>,
    pub(super) nonce: Option<&'a str>,
    /// The digest of holdout itself.
    pub(super) tool: Digest,
    /// The digest of the run's evidence record, if it has one.
    pub(super) evidence: Option<Digest>,
    pub(super) issued: Timestamp,
    pub(super) lifetime: Duration,
}

impl Statement {
    /// Makes the statement about a run. Gives `None` if the run is bound to no tree, or if the time
    /// of expiry is out of range.
    pub(super) fn of(view: &PublicView, issuance: &Issuance<'_>) -> Option<Self> {
        let (binding, plan) = view.binding.as_ref()?;
        let expires = issuance.issued.checked_add(issuance.lifetime).ok()?;
        let tree = binding.tree.to_string();

        let mut subject = Vec::new();
        // The statement is about the commit only if the tested tree was exactly that commit's.
        if binding.is_head == Some(true) {
            subject.push(Resource::new(
                issuance.repository,
                "gitCommit",
                &binding.head,
            ));
        }
        subject.push(Resource::new("tree", "sha256", &tree));

        let claims = Claims {
            version: VERSION,
            verdict: view.verdict.name().to_owned(),
            repository: issuance.repository.to_owned(),
            head: binding.head.clone(),
            tree,
            plan: plan.clone(),
            image: binding.image.clone(),
            tool_sha256: issuance.tool.to_string(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            issued: format!("{:.0}", issuance.issued),
            expires: format!("{expires:.0}"),
            planned: view.planned,
            optional: optional_claims(view, binding.base.as_deref(), issuance),
        };
        let result = if view.verdict == Conclusion::Oracle(Verdict::Verified) {
            "PASSED"
        } else {
            "FAILED"
        };
        Some(Self {
            kind: STATEMENT_TYPE.to_owned(),
            subject,
            predicate_type: PREDICATE_TYPE.to_owned(),
            predicate: Predicate {
                result: result.to_owned(),
                configuration: vec![Resource::new("plan", "sha256", plan)],
                holdout: claims,
            },
        })
    }

    /// Reads a statement. Gives `None` unless it is holdout's, and of the version written here.
    pub(super) fn parse(payload: &[u8]) -> Option<Self> {
        let statement: Self = serde_json::from_slice(payload).ok()?;
        let is_known = statement.kind == STATEMENT_TYPE
            && statement.predicate_type == PREDICATE_TYPE
            && statement.predicate.holdout.version == VERSION;
        is_known.then_some(statement)
    }

    /// Gives the commit that the statement is about, if the tested tree was exactly a commit's.
    pub(super) fn commit(&self) -> Option<&str> {
        self.subject
            .iter()
            .find_map(|resource| resource.digest.get("gitCommit"))
            .map(String::as_str)
    }
}

impl Claims {
    /// Gives one of the optional claims, if it is present and is a string.
    pub(super) fn optional_text(&self, name: &str) -> Option<&str> {
        self.optional.get(name)?.as_str()
    }
}

impl Resource {
    fn new(name: &str, algorithm: &str, digest: &str) -> Self {
        Self {
            name: name.to_owned(),
            digest: BTreeMap::from([(algorithm.to_owned(), digest.to_owned())]),
        }
    }
}

/// Gives those of the optional claims that have a value.
fn optional_claims(
    view: &PublicView,
    base: Option<&str>,
    issuance: &Issuance<'_>,
) -> BTreeMap<String, Value> {
    let evidence = issuance.evidence.map(|digest| digest.to_string());
    let completed = view.counts.map(|counts| counts.completed);
    let passed = view.counts.map(|counts| counts.passed);
    let tests = view.tests.as_ref().map(|tests| tests.counts);
    let approvals = &view.changes.approved;
    let claims = [
        ("base", json!(base)),
        ("audience", json!(issuance.audience)),
        ("nonce", json!(issuance.nonce)),
        ("evidence_sha256", json!(evidence)),
        ("container_runtime", json!(view.container_runtime)),
        ("completed", json!(completed)),
        ("passed", json!(passed)),
        (
            "approvals",
            json!((!approvals.is_empty()).then_some(approvals)),
        ),
        ("tests", json!(tests)),
        ("tests_rest_on", json!(tests.map(|_| TESTS_REST_ON))),
    ];
    claims
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
