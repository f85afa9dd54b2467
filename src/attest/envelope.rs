//! DSSE (<https://github.com/secure-systems-lab/dsse>).

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine as _};
use serde::Deserialize;
use serde_json::json;

use super::keys::{PublicKey, SigningKey};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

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

pub(super) fn seal(payload: &[u8], key: &SigningKey) -> String {
    let signature = json!({ "keyid": key.public().id(), "sig": BASE64_STANDARD.encode(key.sign(&signed_bytes(payload))) });
    json!({ "payloadType": PAYLOAD_TYPE, "payload": BASE64_STANDARD.encode(payload), "signatures": [signature] })
        .to_string()
}

/// Gives the payload only if the key has signed it.
pub(super) fn open(envelope: &[u8], key: &PublicKey) -> Result<Vec<u8>, String> {
    let envelope = envelope.strip_prefix(b"\xef\xbb\xbf").unwrap_or(envelope);
    let envelope: Envelope =
        serde_json::from_slice(envelope).map_err(|_| "it is not a DSSE envelope in UTF-8 JSON")?;
    let payload = decode(&envelope.payload).filter(|_| envelope.payload_type == PAYLOAD_TYPE);
    let payload = payload.ok_or("its payload is not an in-toto statement")?;
    let (message, mut signatures) = (
        signed_bytes(&payload),
        envelope
            .signatures
            .iter()
            .filter_map(|one| decode(&one.sig)),
    );
    match signatures.any(|signature| key.has_signed(&message, &signature)) {
        true => Ok(payload),
        false => Err("it is not signed by this key, or was changed afterwards".to_owned()),
    }
}

fn signed_bytes(payload: &[u8]) -> Vec<u8> {
    [
        format!(
            "DSSEv1 {} {PAYLOAD_TYPE} {} ",
            PAYLOAD_TYPE.len(),
            payload.len()
        )
        .as_bytes(),
        payload,
    ]
    .concat()
}

/// A verifier must take both alphabets.
fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD_NO_PAD
        .decode(
            text.trim_end_matches('=')
                .replace('-', "+")
                .replace('_', "/"),
        )
        .ok()
}
