//! The spellings of a secret that have to be searched for, because undoing escapes does not turn
//! them back into the secret.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine as _};

use crate::text::url_encoded;
use crate::value::model::Value;

/// A shorter line of a secret is not searched for by itself, because it would be found in innocent
/// text.
const SHORTEST_LINE: usize = 16;

/// Lists the secret itself and its other spellings. The list may have repeats.
pub(super) fn spellings(secret: &str) -> Vec<Vec<u8>> {
    let mut texts = base64_spellings(secret);
    // Printers break up a text of several lines, so each line counts by itself. Lines such as
    // `-----BEGIN` are the same in every key.
    for line in secret.lines().map(str::trim) {
        if line.len() >= SHORTEST_LINE && !line.starts_with("-----") {
            texts.push(line.to_owned());
        }
    }
    texts.push(secret.to_owned());
    texts.push(in_json_pointer(secret));

    let mut spellings: Vec<_> = texts.into_iter().map(String::into_bytes).collect();
    if let Some(latin1) = in_latin1(secret) {
        spellings.push(latin1);
    }
    spellings
}

/// Lists the base64 of the secret, and of the secret as it stands in JSON, in a URL and in base64.
fn base64_spellings(secret: &str) -> Vec<String> {
    let json = Value::from(secret).to_json();
    let without_quotes = json[1..json.len() - 1].to_owned();
    let mut inner = BTreeSet::from([secret.to_owned(), without_quotes, url_encoded(secret)]);
    inner.extend(in_base64(secret.as_bytes()).take(1));
    inner
        .iter()
        .flat_map(|text| in_base64(text.as_bytes()))
        .collect()
}

/// Gives the characters that the bytes become inside a longer base64 text.
///
/// Base64 encodes three bytes at a time, so there are three spellings in each of its two alphabets.
/// The characters at either end that also depend on the neighbouring bytes are left off.
fn in_base64(bytes: &[u8]) -> impl Iterator<Item = String> {
    let alphabets = [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD];
    alphabets.into_iter().flat_map(move |alphabet| {
        (0..3).map(move |shift| {
            let encoded = alphabet.encode([&[0, 0][..shift], bytes].concat());
            let start = (shift * 8).div_ceil(6);
            let end = (shift + bytes.len()) * 8 / 6;
            encoded[start..end].to_owned()
        })
    })
}

fn in_json_pointer(secret: &str) -> String {
    secret.replace('~', "~0").replace('/', "~1")
}

fn in_latin1(secret: &str) -> Option<Vec<u8>> {
    secret
        .chars()
        .map(|character| u8::try_from(character).ok())
        .collect()
}
