//! Ed25519 keys, in the PEM forms that OpenSSL reads and writes.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};

/// What stands before the key's 32 bytes in PKCS #8 and in SubjectPublicKeyInfo (RFC 8410).
const PRIVATE_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const PUBLIC_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// It has no `Debug`.
pub(crate) struct SigningKey(Ed25519KeyPair);

pub(crate) struct PublicKey(Vec<u8>);

impl SigningKey {
    /// A new key, in PEM.
    pub(crate) fn generate() -> Result<String, RunError> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|_| RunError::bug("the system gave no random bytes"))?;
        Ok(pem("PRIVATE KEY", &[PRIVATE_PREFIX, &seed].concat()))
    }

    /// The error quotes nothing.
    pub(crate) fn parse(text: &str) -> Result<Self, RunError> {
        der("PRIVATE KEY", text)
            .and_then(|der| Ed25519KeyPair::from_pkcs8_maybe_unchecked(&der).ok())
            .map(Self)
            .ok_or_else(|| {
                RunError::launcher(
                    "The signing key is not an Ed25519 private key in PEM, without a passphrase.",
                    "Give the whole file that holdout attest keygen made, and not its public half.",
                )
            })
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
        let key =
            der("PUBLIC KEY", text).and_then(|der| Some(der.strip_prefix(PUBLIC_PREFIX)?.to_vec()));
        key.filter(|key| key.len() == 32).map(Self).ok_or_else(|| {
            RunError::launcher(
                "The key is not an Ed25519 public key in PEM.",
                "Give the .pub file that holdout attest keygen made.",
            )
        })
    }

    pub(crate) fn to_pem(&self) -> String {
        pem("PUBLIC KEY", &[PUBLIC_PREFIX, &self.0].concat())
    }

    /// Only a hint for verifiers that hold several keys.
    pub(super) fn id(&self) -> String {
        Digest::of_parts([PUBLIC_PREFIX, &self.0]).to_string()
    }

    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, &self.0)
            .verify(message, signature)
            .is_ok()
    }
}

/// These keys fit on one line.
fn pem(label: &str, der: &[u8]) -> String {
    format!(
        "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
        BASE64_STANDARD.encode(der)
    )
}

/// Pasting into a secret may have turned line ends into spaces, or into `\n`.
fn der(label: &str, text: &str) -> Option<Vec<u8>> {
    let (body, _) = text
        .split_once(&format!("-----BEGIN {label}-----"))?
        .1
        .split_once("-----END")?;
    BASE64_STANDARD
        .decode(
            body.replace("\\n", "")
                .split_whitespace()
                .collect::<String>(),
        )
        .ok()
}
