//! Strings that no record or report may hold, and their removal from whatever might.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine as _};

use super::decoded::{Decoded, GROWTH};
use super::tagged::Tagged;
use super::{Text, Value, repeated_key, tagged};
use crate::text::{Cuts, ForeignText, url_encoded};

const REDACTED: &str = "[redacted]";

#[derive(Clone, Default)]
pub struct Secrets {
    known: BTreeSet<String>,
    /// Finds each in all its forms. `None` where there are none.
    finder: Option<AhoCorasick>,
}

impl Secrets {
    /// A shorter one would be found in any text, and a longer one would cost a text that was cut too much.
    pub const BYTES: std::ops::RangeInclusive<usize> = 4..=4096;

    /// `None` where there are too many to search for.
    pub fn with(&self, more: impl IntoIterator<Item = String>) -> Option<Self> {
        let more = more
            .into_iter()
            .filter(|secret| Self::BYTES.contains(&secret.len()));
        let known: BTreeSet<_> = self.known.iter().cloned().chain(more).collect();
        let forms = known.iter().flat_map(|secret| forms(secret));
        let finder = (!known.is_empty()).then(|| AhoCorasick::new(forms.collect::<BTreeSet<_>>()));
        Some(Self {
            finder: finder.transpose().ok()?,
            known,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn are_in(&self, value: &Value) -> bool {
        matches!(self.value(value), Cow::Owned(_))
    }

    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        self.piece(bytes, Cuts::default())
    }

    pub fn string(&self, text: &str) -> String {
        self.cut_string(text, Cuts::default())
    }

    pub fn cut_string(&self, text: &str, cuts: Cuts) -> String {
        String::from_utf8_lossy(&self.piece(text.as_bytes(), cuts)).into_owned()
    }

    pub fn text(&self, text: &ForeignText) -> ForeignText {
        text.rewritten(|piece, cuts| self.piece(piece, cuts))
    }

    /// Borrowed where it holds none. A tagged value stays a valid one.
    pub fn value<'a>(&self, value: &'a Value) -> Cow<'a, Value> {
        self.finder
            .as_ref()
            .and_then(|_| self.changed(value))
            .map_or(Cow::Borrowed(value), Cow::Owned)
    }

    /// A cut may have split a secret. So the cut is moved inwards, to where any secret across it can be seen whole.
    pub fn piece(&self, bytes: &[u8], cuts: Cuts) -> Vec<u8> {
        let margin = GROWTH
            * self
                .known
                .iter()
                .map(String::len)
                .max()
                .filter(|_| cuts.any())
                .unwrap_or(0);
        let end = bytes
            .len()
            .saturating_sub(if cuts.at_end { margin } else { 0 });
        let (mut kept, mut position) =
            (Vec::new(), if cuts.at_start { margin.min(end) } else { 0 });
        for found in self.places(bytes) {
            if found.end > position && found.start < end {
                kept.extend_from_slice(&bytes[position..found.start.max(position)]);
                kept.extend_from_slice(REDACTED.as_bytes());
                position = found.end.min(end);
            }
        }
        kept.extend_from_slice(&bytes[position..end]);
        kept
    }

    /// In order, and apart from each other.
    fn places(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let Some(finder) = &self.finder else {
            return Vec::new();
        };
        let mut places = Vec::<Range<usize>>::new();
        Decoded::each(bytes, |view| {
            let found = finder
                .find_overlapping_iter(view.bytes())
                .map(|found| view.source(found.range()));
            places.extend(found);
            places.sort_by_key(|place| place.start);
            places.dedup_by(|next, kept| {
                let overlaps = next.start < kept.end;
                kept.end = if overlaps {
                    kept.end.max(next.end)
                } else {
                    kept.end
                };
                overlaps
            });
        });
        places
    }

    fn changed(&self, value: &Value) -> Option<Value> {
        let retagged = |inner| {
            tagged::tag(
                value
                    .get(tagged::KEY)
                    .and_then(Value::as_str)
                    .unwrap_or_default(),
                inner,
            )
        };
        match (Tagged::of(value), value.get("value")) {
            (Ok(Some(Tagged::Bytes(bytes))), _) => Some(self.bytes(&bytes))
                .filter(|kept| *kept != bytes)
                .map(|kept| tagged::bytes(&kept)),
            (
                Ok(Some(Tagged::Object(_) | Tagged::Instance(_) | Tagged::Printed(_))),
                Some(inner),
            ) => self.changed_plain(inner).map(retagged),
            (Ok(Some(_)), Some(inner @ Value::List(_))) => self.changed(inner).map(retagged),
            (Ok(Some(_)), Some(inner)) => self.changed(inner).map(|_| REDACTED.into()),
            _ => self.changed_plain(value),
        }
    }

    fn changed_plain(&self, value: &Value) -> Option<Value> {
        let text = |text: &Text| {
            let kept = self.bytes(text.as_bytes());
            (kept != text.as_bytes()).then(|| Text::from(&*String::from_utf8_lossy(&kept)))
        };
        let mut copy = None;
        for (position, child) in value.children().enumerate() {
            if let Some(child) = self.changed(child) {
                *copy
                    .get_or_insert_with(|| value.clone())
                    .child_mut(position)? = child;
            }
        }
        for (position, (key, _)) in value.as_object().unwrap_or_default().iter().enumerate() {
            if let (Some(key), true) = (text(key), key.as_bytes() != tagged::KEY.as_bytes())
                && let Value::Object(fields) = copy.get_or_insert_with(|| value.clone())
            {
                fields[position].0 = key;
            }
        }
        match (value, copy) {
            // Two keys that differed only in their secrets.
            (_, Some(Value::Object(fields))) if repeated_key(&fields).is_some() => {
                Some(REDACTED.into())
            }
            (Value::String(string), _) => text(string).map(Value::String),
            (Value::Integer(_) | Value::Float(_), _) => {
                text(&value.to_json().as_str().into()).map(Value::String)
            }
            (_, copy) => copy,
        }
    }
}

/// The spellings that undoing escapes does not lead back from.
fn forms(secret: &str) -> Vec<Vec<u8>> {
    let json = Value::from(secret).to_json();
    let inner = [
        secret.to_owned(),
        json[1..json.len() - 1].to_owned(),
        url_encoded(secret),
    ];
    let encoded = inner
        .into_iter()
        .chain(in_base64(secret.as_bytes()).take(1))
        .collect::<BTreeSet<_>>();
    let encoded = encoded.iter().flat_map(|text| in_base64(text.as_bytes()));
    // Printers break a text of several lines up. A short line would be found in innocent text.
    let lines = secret
        .lines()
        .map(str::trim)
        .filter(|line| line.len() >= 16 && !line.starts_with("-----"));
    let pointer = secret.replace('~', "~0").replace('/', "~1");
    let latin: Option<Vec<u8>> = secret
        .chars()
        .map(|character| u8::try_from(character).ok())
        .collect();
    let texts = encoded
        .chain(lines.map(str::to_owned))
        .chain([secret.to_owned(), pointer]);
    texts.map(String::into_bytes).chain(latin).collect()
}

/// The characters that the bytes give wherever they stand in an encoded text, whatever their neighbours are.
fn in_base64(bytes: &[u8]) -> impl Iterator<Item = String> {
    [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
        .into_iter()
        .flat_map(move |alphabet| {
            (0..3).map(move |shift| {
                let encoded = alphabet.encode([&[0, 0][..shift], bytes].concat());
                encoded[(shift * 8).div_ceil(6)..(shift + bytes.len()) * 8 / 6].to_owned()
            })
        })
}

#[cfg(test)]
mod tests;
