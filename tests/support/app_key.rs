//! Makes the key of a GitHub App, and checks what is signed with it.

use std::process::Command;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::Value;

use super::http::Request;
use super::succeed;

/// One pair for all tests that need no other.
pub(crate) static KEY_PAIR: LazyLock<(String, String, Vec<u8>)> = LazyLock::new(key_pair);

/// Makes an RSA key pair. Gives the private key as PKCS #1, the same key as PKCS #8, and the public
/// key.
pub(crate) fn key_pair() -> (String, String, Vec<u8>) {
    let script = "const { privateKey, publicKey } = crypto.generateKeyPairSync('rsa', { modulusLength: 2048 });
        JSON.stringify([privateKey.export({ type: 'pkcs1', format: 'pem' }), privateKey.export({ type: 'pkcs8', format: 'pem' }),
                        [...publicKey.export({ type: 'pkcs1', format: 'der' })]])";
    serde_json::from_str(&succeed(
        Command::new("node").args(["-p", &format!("const crypto = require('crypto'); {script}")]),
    ))
    .unwrap()
}

/// Gives the ID of the App whose current JSON web token the request has, if that is signed with the
/// private half of `public_key`.
pub(crate) fn app_behind(request: &Request, public_key: &[u8]) -> Option<u64> {
    let (signed, signature) = request
        .header("authorization")
        .strip_prefix("Bearer ")?
        .rsplit_once('.')?;
    let key = ring::signature::UnparsedPublicKey::new(
        &ring::signature::RSA_PKCS1_2048_8192_SHA256,
        public_key,
    );
    key.verify(
        signed.as_bytes(),
        &BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?,
    )
    .ok()?;
    let parts: Vec<Value> = signed
        .split('.')
        .map(|part| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap())
        .collect();
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs();
    let header = &parts[0];
    let claims = &parts[1];
    let is_current =
        claims["iat"].as_u64()? <= now && (now + 1..=now + 600).contains(&claims["exp"].as_u64()?);
    claims["iss"]
        .as_u64()
        .filter(|_| header["alg"] == "RS256" && is_current)
}
