//! Signed verdicts. An attestation is an in-toto statement in a DSSE envelope. Its signature shows
//! who vouches for a verdict, not that a run took place.
//!
//! This folder may hold a signing key and write the attestation's file. It touches neither the
//! engine nor the network. An attestation is public, so it is made from a run's public view.
//!
//! | file | its job |
//! |---|---|
//! | `signer.rs` | signs a completed run, and writes the file |
//! | `verify.rs` | checks an attestation against a key and what its reader expects |
//! | `statement.rs` | defines what is signed |
//! | `envelope.rs` | wraps a statement with its signature, and unwraps it |
//! | `keys.rs` | makes, reads and writes Ed25519 keys |

mod envelope;
mod keys;
mod signer;
mod statement;
mod verify;

pub(crate) use self::keys::{PublicKey, SigningKey};
pub(crate) use self::signer::Signer;
pub(crate) use self::verify::{Expected, verify};
