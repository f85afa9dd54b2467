//! Draws numbers, and favours those at which code tends to go wrong: bounds, round numbers and
//! their neighbours.

use holdout_protocol::value::{Integer, Value};

use super::seeded_rng::SeededRng;

const ROUND_INTEGERS: [i128; 14] = [0, 0, 1, -1, 2, 7, 10, 16, 60, 100, 128, 256, 1000, 1024];
/// These are drawn rarely, because code that counts up to its argument would spend its whole time
/// limit on one.
const HUGE_INTEGERS: [i128; 6] = [1 << 16, 1_000_000, 1 << 31, 1 << 32, 1 << 53, 1 << 63];
const AWKWARD_FLOATS: [f64; 12] = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    0.1,
    1.5,
    2.5,
    0.005,
    1e-7,
    1e21,
    0.999_999_999,
    5e-324,
];

pub(super) fn integer_value(integer: i128) -> Value {
    Integer::parse(&integer.to_string()).map_or(Value::Null, Value::Integer)
}

/// Draws an integer within the bounds, both of which are included.
pub(super) fn integer(least: Option<i128>, most: Option<i128>, rng: &mut SeededRng) -> i128 {
    let nudge = rng.between(-1, 1);
    let sign = if rng.one_in(4) { -1 } else { 1 };
    let wanted = match (rng.below(32), least, most) {
        (0..4, Some(least), _) => least.saturating_add(nudge.max(0)),
        (4..8, _, Some(most)) => most.saturating_add(nudge.min(0)),
        (8..14, ..) => sign * (rng.one_of(&ROUND_INTEGERS) + nudge),
        (14, ..) => sign * (rng.one_of(&HUGE_INTEGERS) + nudge),
        (15..26, Some(least), Some(most)) => rng.between(least, most),
        (15..22, ..) => sign * rng.between(0, 10_000),
        _ => sign * rng.between(0, 50),
    };
    // A number that is outside the bounds is drawn again, within them.
    match (least, most) {
        (Some(least), Some(most)) if !(least..=most).contains(&wanted) => rng.between(least, most),
        (Some(least), _) if wanted < least => least.saturating_add(rng.between(0, 1000)),
        (_, Some(most)) if wanted > most => most.saturating_sub(rng.between(0, 1000)),
        _ => wanted,
    }
}

/// Draws a float within the bounds, both of which are included.
pub(super) fn float(least: Option<f64>, most: Option<f64>, rng: &mut SeededRng) -> f64 {
    // A missing bound is set so that the range is at least 2000 wide. With neither, it is -1000 to
    // 1000.
    let low = least.unwrap_or(most.unwrap_or(1000.0).min(1000.0) - 2000.0);
    let high = most.unwrap_or(low.max(-1000.0) + 2000.0);
    let share = rng.fraction();
    let anywhere = low * (1.0 - share) + high * share;
    let wanted = match (rng.below(12), least, most) {
        (0, Some(least), _) => least,
        (1, _, Some(most)) => most,
        (2..4, ..) => rng.one_of(&AWKWARD_FLOATS),
        (4..9, ..) => {
            // People write numbers with few decimals, so this rounds to at most three.
            let scale = 10_f64.powi(rng.below(4) as i32);
            (anywhere * scale).round() / scale
        }
        _ => anywhere,
    };
    let is_within =
        least.is_none_or(|least| wanted >= least) && most.is_none_or(|most| wanted <= most);
    if is_within && wanted.is_finite() {
        wanted
    } else {
        anywhere
    }
}

/// Varies an integer. The result is mostly close to it, or derived from it.
pub(super) fn near_integer(old: i128, rng: &mut SeededRng) -> i128 {
    match rng.below(10) {
        0..3 => old.saturating_add(if rng.one_in(2) { 1 } else { -1 }),
        3 | 4 => old.saturating_add(rng.between(-10, 10)),
        5 => old.saturating_neg(),
        6 => old.saturating_mul(2),
        7 => rng.between(0, old.saturating_abs()),
        _ => integer(None, None, rng),
    }
}

/// Varies a float. The result is always finite.
pub(super) fn near_float(old: f64, rng: &mut SeededRng) -> f64 {
    let new = match rng.below(8) {
        0 => -old,
        1 => old.round(),
        2 => old.next_up(),
        3 | 4 => old + rng.between(-100, 100) as f64 / 100.0,
        5 => old * rng.fraction() * 2.0,
        _ => float(None, None, rng),
    };
    if new.is_finite() { new } else { old }
}
