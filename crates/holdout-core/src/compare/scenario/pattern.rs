//! All the values that count as a reference's answer.

use holdout_protocol::value::{Text, Value};

use super::forms::Form;
use super::order::Order;
use super::words::Cut;

pub(super) enum Pattern {
    Exactly(Value),
    Noise(Noise),
    Object(Vec<(Text, Pattern)>),
    /// A list. If its order varies, its items are sorted.
    List(Vec<Pattern>, Option<Order>),
    /// A string of which some pieces are noise, with one example.
    Text(Cut, Vec<Pattern>, Value),
    /// A string with a steady start and end, and noise between them.
    Framed(String, Box<Pattern>, String),
    /// The parts of a JSON Web Token, with one whole example.
    Token(Box<Pattern>, Value),
}

/// Any value of the example's type that has this form.
pub(super) struct Noise {
    pub(super) example: Value,
    pub(super) form: Form,
    /// Whether a string that stands for nothing, such as `undefined`, is such a value.
    pub(super) may_be_blank: bool,
    /// Whether it is drawn at random, and so tells the items of a list apart.
    pub(super) is_random: bool,
    /// Places with the same number had the same value in each of the reference's answers.
    pub(super) tie: Option<usize>,
    pub(super) is_clock_reading: bool,
}
