//! Encrypts plans, records and shards as age files (<https://age-encryption.org/v1>), which anybody
//! may hold.
//!
//! Sealing keeps a plan secret, and does not prove who wrote it. Anyone can seal to a public key,
//! so only the pin says whose plan it is.
//!
//! This folder handles secret keys, but only bytes and streams that it is given. It opens no file,
//! and does not look into what it seals.
//!
//! | file | its job |
//! |---|---|
//! | `header` | recognises a sealed file, and counts its recipients, without a key |
//! | `encrypt` | seals bytes or a stream to public keys |
//! | `key` | makes and reads secret keys, and opens sealed files with them |
//! | `shard` | seals and opens a shard's record under a secret that a run's machines share |
#![allow(
    deprecated,
    reason = "X25519 is not post-quantum, but it is the only kind of key that every age reads"
)]

mod encrypt;
mod header;
mod key;
mod shard;

pub(crate) use self::encrypt::{SealedWriter, seal};
pub(crate) use self::header::{is_sealed, recipient_count};
pub(crate) use self::key::{Key, no_key};
pub(crate) use self::shard::{SHARD_START, ShardKey};
