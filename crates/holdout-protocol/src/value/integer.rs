//! Integers of any size, so that a long one is never rounded on its way to a comparison.

/// An integer of any size. Each number has one representation, so the derived equality is right.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(any(test, feature = "testing"), derive(Debug))]
pub enum Integer {
    /// Any number that fits in 64 bits.
    Small(i64),
    /// Any other number, as decimal digits with no leading zero, after an optional minus sign.
    Large(Box<str>),
}

impl Integer {
    /// Reads a text of the form `-?[0-9]+`.
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, digits) = split_sign(text);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        Some(match text.parse() {
            Ok(small) => Self::Small(small),
            Err(_) => Self::Large(format!("{sign}{}", digits.trim_start_matches('0')).into()),
        })
    }

    /// Gives the integer that is exactly equal to a float, if there is one.
    pub fn from_f64(float: f64) -> Option<Self> {
        if float.fract() == 0.0 {
            Self::parse(&format!("{float:.0}"))
        } else {
            None
        }
    }

    /// Gives the nearest double, which is an infinity for a very long integer.
    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Small(small) => *small as f64,
            Self::Large(digits) => digits.parse().unwrap_or(f64::INFINITY),
        }
    }

    /// Tells whether a double holds the integer exactly.
    pub fn fits_double(&self) -> bool {
        Self::from_f64(self.to_f64()).as_ref() == Some(self)
    }

    /// Writes the integer in decimal, with its minus sign if it has one.
    pub fn digits(&self) -> String {
        match self {
            Self::Small(small) => small.to_string(),
            Self::Large(digits) => digits.to_string(),
        }
    }
}

/// Splits a number into its minus sign, which may be empty, and the rest.
pub(super) fn split_sign(number: &str) -> (&'static str, &str) {
    match number.strip_prefix('-') {
        Some(rest) => ("-", rest),
        None => ("", number),
    }
}
