//! What is signed: in-toto's test result, with holdout's own fields beside it.

use std::collections::BTreeMap;

use holdout_core::report::PublicView;
use holdout_core::verdict::{Conclusion, Verdict};
use holdout_protocol::digest::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Signer;

pub(super) const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
pub(super) const PREDICATE_TYPE: &str = "https://in-toto.io/attestation/test-result/v0.1";
pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Statement {
    #[serde(rename = "_type")]
    pub(super) kind: String,
    pub(super) subject: Vec<Resource>,
    pub(super) predicate_type: String,
    pub(super) predicate: Predicate,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Resource {
    name: String,
    pub(super) digest: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Predicate {
    /// in-toto has no value for an error, so all but VERIFIED is `FAILED`.
    result: String,
    configuration: Vec<Resource>,
    pub(super) holdout: Claims,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Claims {
    pub(super) version: u32,
    pub(super) verdict: String,
    pub(super) repository: String,
    /// The checkout's head, whether or not the tree was that commit's.
    pub(super) head: String,
    pub(super) tree: String,
    pub(super) plan: String,
    pub(super) image: String,
    pub(super) tool_sha256: String,
    tool_version: String,
    /// In RFC 3339.
    pub(super) issued: String,
    pub(super) expires: String,
    planned: usize,
    /// `base`, `audience`, `nonce`, `evidence_sha256`, `container_runtime` and the other counts, where there are any.
    #[serde(flatten)]
    pub(super) others: BTreeMap<String, serde_json::Value>,
}

impl Statement {
    pub(super) fn of(
        view: &PublicView,
        signer: &Signer,
        tool: Digest,
        record: Option<Digest>,
        now: Timestamp,
    ) -> Option<Self> {
        let (binding, plan) = view.binding.as_ref()?;
        let resource = |name: &str, kind: &str, digest: &str| Resource {
            name: name.to_owned(),
            digest: [(kind.to_owned(), digest.to_owned())].into(),
        };
        let tree = binding.tree.to_string();
        let commit = (binding.is_head == Some(true))
            .then(|| resource(&signer.repository, "gitCommit", &binding.head));
        let others = [
            ("base", binding.base.clone().map(Into::into)),
            ("audience", signer.audience.clone().map(Into::into)),
            ("nonce", signer.nonce.clone().map(Into::into)),
            (
                "evidence_sha256",
                record.map(|digest| digest.to_string().into()),
            ),
            ("container_runtime", view.runtime.clone().map(Into::into)),
            (
                "completed",
                view.counts.map(|counts| counts.completed.into()),
            ),
            ("passed", view.counts.map(|counts| counts.passed.into())),
        ];
        let holdout = Claims {
            version: VERSION,
            verdict: view.verdict.name().to_owned(),
            repository: signer.repository.clone(),
            head: binding.head.clone(),
            tree: tree.clone(),
            plan: plan.clone(),
            image: binding.image.clone(),
            tool_sha256: tool.to_string(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            issued: format!("{now:.0}"),
            expires: format!("{:.0}", now.checked_add(signer.lifetime).ok()?),
            planned: view.planned,
            others: others
                .into_iter()
                .filter_map(|(key, value)| Some((key.to_owned(), value?)))
                .collect(),
        };
        let result = if view.verdict == Conclusion::Oracle(Verdict::Verified) {
            "PASSED"
        } else {
            "FAILED"
        };
        Some(Self {
            kind: STATEMENT_TYPE.to_owned(),
            subject: commit
                .into_iter()
                .chain([resource("tree", "sha256", &tree)])
                .collect(),
            predicate_type: PREDICATE_TYPE.to_owned(),
            predicate: Predicate {
                result: result.to_owned(),
                configuration: vec![resource("plan", "sha256", plan)],
                holdout,
            },
        })
    }
}
