//! Wraps a statement and its signature in a DSSE envelope, the form that in-toto's tools read
//! (<https://github.com/secure-systems-lab/dsse>).

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine as _};
use serde::Deserialize;
use serde_json::json;

use super::keys::{PublicKey, SigningKey};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload: String,
    payload_type: String,
    signatures: Vec<Signature>,
}

#[derive(Deserialize)]
struct Signature {
    sig: String,
}

/// Signs a payload, and gives the envelope as JSON.
pub(super) fn seal(payload: &[u8], key: &SigningKey) -> String {
    let signature = key.sign(&message_to_sign(payload));
    let envelope = json!({
        "payloadType": PAYLOAD_TYPE,
        "payload": BASE64_STANDARD.encode(payload),
        "signatures": [{ "keyid": key.public().id(), "sig": BASE64_STANDARD.encode(signature) }],
    });
    envelope.to_string()
}

/// Gives an envelope's payload, but only if `key` has signed it.
pub(super) fn open(envelope: &[u8], key: &PublicKey) -> Result<Vec<u8>, String> {
    let json = envelope.strip_prefix(BYTE_ORDER_MARK).unwrap_or(envelope);
    let envelope: Envelope =
        serde_json::from_slice(json).map_err(|_| "it is not a DSSE envelope in UTF-8 JSON")?;
    let payload = match decode_base64(&envelope.payload) {
        Some(payload) if envelope.payload_type == PAYLOAD_TYPE => payload,
        _ => return Err("its payload is not an in-toto statement".to_owned()),
    };
    let message = message_to_sign(&payload);
    let is_signed = envelope
        .signatures
        .iter()
        .filter_map(|signature| decode_base64(&signature.sig))
        .any(|signature| key.has_signed(&message, &signature));
    if !is_signed {
        return Err("it is not signed by this key, or was changed afterwards".to_owned());
    }
    Ok(payload)
}

/// Gives the bytes that a signature covers. DSSE puts the payload's type and both lengths first.
fn message_to_sign(payload: &[u8]) -> Vec<u8> {
    let header = format!(
        "DSSEv1 {} {PAYLOAD_TYPE} {} ",
        PAYLOAD_TYPE.len(),
        payload.len()
    );
    [header.as_bytes(), payload].concat()
}

/// Decodes standard or URL-safe base64, because DSSE requires a verifier to accept both.
fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let standard = text
        .trim_end_matches('=')
        .replace('-', "+")
        .replace('_', "/");
    BASE64_STANDARD_NO_PAD.decode(standard).ok()
}
