//! Makes the plans that this crate's tests need.

use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;

use super::{Pin, Plan, PlanText};

pub const IMAGE: &str =
    "node@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// Reads a plan under a pin of its own digest.
pub fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Plan, RunError> {
    let pin = Pin::parse(&Digest::of(bytes.as_ref()).to_string())?;
    Plan::read(PlanText::new(name, bytes.as_ref().to_vec()), &pin)
}

/// Reads a `holdout-v1` plan in YAML. `rest` has all its keys but the protocol, image and runtime.
pub fn v1(runtime: &str, rest: &str) -> Result<Plan, RunError> {
    read(
        "plan.yaml",
        format!("protocol: holdout-v1\nimage: {IMAGE}\nruntime: {runtime}\n{rest}"),
    )
}

/// Reads a Python plan that has one group with these cases.
pub fn with_cases(cases: &str) -> Plan {
    group("python", cases).unwrap()
}

/// Reads a `node-json-rpc-v1` plan with these cases.
pub fn json_rpc(cases: &str) -> Result<Plan, RunError> {
    read("plan.json", json_rpc_text(cases))
}

/// A valid case for [`json_rpc`], which expects 2.
pub const CASE: &str = r#"{"module":"a.cjs","export":"f","args":[1],"expected":2}"#;

pub(super) fn json_rpc_text(cases: &str) -> String {
    format!(
        "{{\"protocol\":\"node-json-rpc-v1\",\n\"image\":\"{IMAGE}\",\n\"budget_secs\":30,\n\
         \"cases\":[{cases}]}}\n"
    )
}

pub(super) fn group(runtime: &str, cases: &str) -> Result<Plan, RunError> {
    let target = if runtime == "command" {
        "command: [a]"
    } else {
        "module: a, export: f"
    };
    v1(
        runtime,
        &format!("groups: [{{name: a, {target}, cases: [{cases}]}}]"),
    )
}
