//! The pure half of holdout, included by path so that the main crate need not make any of it public, and what must
//! hold for any bytes that its parsers are given.

// Much of this is used only by the half that is left out.
#![allow(dead_code, unused_imports, unfulfilled_lint_expectations)]

pub mod checks;

#[path = "../../src/blind/mod.rs"]
mod blind;
#[path = "../../src/cases/mod.rs"]
mod cases;
#[path = "../../src/clock.rs"]
mod clock;
#[path = "../../src/digest.rs"]
mod digest;
#[path = "../../src/runtime/envelope.rs"]
mod envelope;
#[path = "../../src/evidence/mod.rs"]
mod evidence;
#[path = "../../src/fault.rs"]
mod fault;
#[path = "../../src/inputs/mod.rs"]
mod inputs;
#[path = "../../src/plan/mod.rs"]
mod plan;
#[path = "../../src/question/mod.rs"]
mod question;
#[path = "../../src/report/mod.rs"]
mod report;
#[path = "../../src/text.rs"]
mod text;
#[path = "../../src/value/mod.rs"]
mod value;
#[path = "../../src/verdict/mod.rs"]
mod verdict;
#[path = "../../src/runtime/wire.rs"]
mod wire;
