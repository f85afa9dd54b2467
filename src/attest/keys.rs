//! The Ed25519 keys that sign and verify attestations, in the PEM forms that OpenSSL reads and
//! writes.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};

const KEY_BYTES: usize = 32;
/// The DER that comes before a private key's bytes in PKCS #8 (RFC 8410).
const PRIVATE_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
/// The DER that comes before a public key's bytes in SubjectPublicKeyInfo (RFC 8410).
const PUBLIC_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// A private key. This type has no `Debug`, so that the key cannot end up in a log.
pub(crate) struct SigningKey(Ed25519KeyPair);

pub(crate) struct PublicKey(Vec<u8>);

impl SigningKey {
    /// Makes a new key, and gives it in PEM.
    pub(crate) fn generate() -> Result<String, RunError> {
        let mut seed = [0; KEY_BYTES];
        getrandom::fill(&mut seed).map_err(|_| RunError::bug("the system gave no random bytes"))?;
        Ok(encode_pem("PRIVATE KEY", &[PRIVATE_PREFIX, &seed].concat()))
    }

    /// Reads a private key in PEM. The error quotes none of the text, because that is a secret.
    pub(crate) fn parse(text: &str) -> Result<Self, RunError> {
        if let Some(der) = decode_pem("PRIVATE KEY", text)
            && let Ok(key) = Ed25519KeyPair::from_pkcs8_maybe_unchecked(&der)
        {
            return Ok(Self(key));
        }
        Err(RunError::launcher(
            "The signing key is not an Ed25519 private key in PEM, without a passphrase.",
            "Give the whole file that holdout attest keygen made, and not its public half.",
        ))
    }

    pub(crate) fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().to_vec())
    }

    pub(super) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).as_ref().to_vec()
    }
}

impl PublicKey {
    pub(crate) fn parse(text: &str) -> Result<Self, RunError> {
        if let Some(der) = decode_pem("PUBLIC KEY", text)
            && let Some(key) = der.strip_prefix(PUBLIC_PREFIX)
            && key.len() == KEY_BYTES
        {
            return Ok(Self(key.to_vec()));
        }
        Err(RunError::launcher(
            "The key is not an Ed25519 public key in PEM.",
            "Give the .pub file that holdout attest keygen made.",
        ))
    }

    pub(crate) fn to_pem(&self) -> String {
        encode_pem("PUBLIC KEY", &[PUBLIC_PREFIX, &self.0].concat())
    }

    /// Gives the key's ID, which is only a hint for verifiers that hold several keys.
    pub(super) fn id(&self) -> String {
        Digest::of_parts([PUBLIC_PREFIX, &self.0]).to_string()
    }

    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, &self.0)
            .verify(message, signature)
            .is_ok()
    }
}

/// Writes a PEM block. The base64 is not wrapped, because these keys fit on one line.
fn encode_pem(label: &str, der: &[u8]) -> String {
    format!(
        "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
        BASE64_STANDARD.encode(der)
    )
}

/// Gives the DER in a PEM block. Line ends may have become spaces or the two characters `\n`, which
/// can happen when a key is pasted into a secret.
fn decode_pem(label: &str, text: &str) -> Option<Vec<u8>> {
    let (_, rest) = text.split_once(&format!("-----BEGIN {label}-----"))?;
    let (body, _) = rest.split_once("-----END")?;
    let base64: String = body.replace("\\n", "").split_whitespace().collect();
    BASE64_STANDARD.decode(base64).ok()
}
