//! The way from bytes to a [`Plan`]: check the pin, parse the text, and read it by its protocol.

use std::cell::RefCell;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;

use super::node::{DocNode, Read};
use super::{holdout_v1, json_rpc};
use crate::plan::limits::MAX_PROBLEMS;
use crate::plan::model::Plan;
use crate::plan::pin::{Pin, Pinned};
use crate::plan::protocol::Protocol;
use crate::plan::syntax::Document;
use crate::plan::text::PlanText;

impl Plan {
    /// Reads a plan from bytes that must match the pin. The error is the first problem that is met.
    pub fn read(text: PlanText, pin: &Pin) -> Result<Self, RunError> {
        let (document, pinned) = check_and_parse(text, pin)?;
        read_root(&DocNode::root(&document), pinned).map_err(|problem| document.error(&problem))
    }

    /// Lists every problem that can be told apart, in the order of the text.
    ///
    /// It needs no pin, because it gives no plan. What it reads on the way may lack the parts that
    /// had problems, and is dropped.
    pub fn problems(text: PlanText) -> Vec<RunError> {
        let own_pin = Pin::from(Digest::of(&text.bytes));
        let (document, pinned) = match check_and_parse(text, &own_pin) {
            Ok(parsed) => parsed,
            Err(error) => return vec![error],
        };

        let collected = RefCell::default();
        let root = DocNode::root(&document).collecting(&collected);
        let fatal = read_root(&root, pinned).err();
        let mut problems = collected.into_inner();
        problems.extend(fatal);

        problems.sort_by(|left, right| left.route.cmp(&right.route));
        problems.dedup_by(|left, right| left.route == right.route && left.message == right.message);
        problems
            .iter()
            .take(MAX_PROBLEMS)
            .map(|problem| document.error(problem))
            .collect()
    }
}

fn check_and_parse(text: PlanText, pin: &Pin) -> Result<(Document, Pinned), RunError> {
    let pinned = pin.check(text)?;
    let document = Document::parse(pinned.text())?;
    Ok((document, pinned))
}

fn read_root(root: &DocNode<'_>, pinned: Pinned) -> Read<Plan> {
    let protocols =
        [Protocol::HoldoutV1, Protocol::JsonRpc].map(|protocol| (protocol.name(), protocol));
    match root.required("protocol")?.choice(&protocols)? {
        Protocol::JsonRpc => json_rpc::read(root, pinned),
        Protocol::HoldoutV1 => holdout_v1::read(root, pinned),
    }
}
