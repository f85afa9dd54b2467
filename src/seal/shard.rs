//! The file that carries a shard's record to the merge.
//!
//! Its first line is in clear, and names the format, the share and the run. The record follows as
//! an age file under a passphrase. The passphrase is derived from the launcher's secret and from
//! the first line, so nobody without the secret can change either part.

use std::io;
use std::io::{BufRead, Read, Write};
use std::iter::once;

use age::secrecy::SecretString;
use age::{Decryptor, Encryptor, Identity, Recipient, scrypt};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;

use super::encrypt::SealedWriter;

/// The first word of a shard's file.
pub(crate) const SHARD_START: &str = "holdout-shard-v1";
const MIN_SECRET_LENGTH: usize = 32;
const MAX_FIRST_LINE_BYTES: u64 = 200;
/// The cost of scrypt. It is low because the secret is random, and so needs no slow hash.
const WORK_FACTOR: u8 = 10;

/// The launcher's secret, tied to one run. The type has no `Debug`, so that it cannot be printed by
/// accident.
#[derive(Clone)]
pub(crate) struct ShardKey {
    secret: Digest,
    run: Digest,
}

impl ShardKey {
    /// Makes the key from the secret and the run's ID, which all shards and their merge must share.
    pub(crate) fn new(secret: &str, run: &str) -> Result<Self, RunError> {
        let secret = secret.trim();
        if secret.len() < MIN_SECRET_LENGTH {
            return Err(RunError::launcher(
                "The shards' key is missing, or has fewer than 32 characters.",
                "Make one with openssl rand -hex 32, and give it as HOLDOUT_SHARD_KEY or the \
                 input shard-key.",
            ));
        }
        if run.is_empty() {
            return Err(RunError::launcher(
                "The shards have no run ID.",
                "Pass --run-id, with a new one for each run.",
            ));
        }
        Ok(Self {
            secret: Digest::of(secret.as_bytes()),
            run: Digest::of(run.as_bytes()),
        })
    }

    /// Writes the first line of the file for `share` to `out`, and gives the stream for its record.
    pub(crate) fn sealing<W: Write>(&self, share: &str, mut out: W) -> io::Result<SealedWriter<W>> {
        let mut recipient = scrypt::Recipient::new(self.passphrase(share));
        recipient.set_work_factor(WORK_FACTOR);
        writeln!(out, "{SHARD_START} {share} {}", self.run)?;
        let encryptor = Encryptor::with_recipients(once(&recipient as &dyn Recipient))
            .map_err(io::Error::other)?;
        encryptor.wrap_output(out).map(SealedWriter)
    }

    /// Opens a shard's file, and gives the share that it names and the stream of its record. Damage
    /// after the header shows as an error when the stream is read.
    pub(crate) fn opening<R: BufRead>(
        &self,
        mut file: R,
    ) -> Result<(String, impl Read + use<R>), &'static str> {
        let mut line = String::new();
        // A line that cannot be read is refused below, like any other wrong line.
        let _ = file
            .by_ref()
            .take(MAX_FIRST_LINE_BYTES)
            .read_line(&mut line);
        let words: Vec<_> = line.trim_end_matches('\n').split(' ').collect();
        let [SHARD_START, share, run] = words[..] else {
            return Err("it is not a file that holdout shard run wrote");
        };
        if run != self.run.to_string() {
            return Err("it is of another run");
        }
        let mut identity = scrypt::Identity::new(self.passphrase(share));
        identity.set_max_work_factor(WORK_FACTOR);
        let record = Decryptor::new_buffered(file)
            .and_then(|decryptor| decryptor.decrypt(once(&identity as &dyn Identity)))
            .map_err(|_| "it was altered, or sealed under another key")?;
        Ok((share.to_owned(), record))
    }

    fn passphrase(&self, share: &str) -> SecretString {
        let digest = Digest::of_parts([
            SHARD_START.as_bytes(),
            &self.secret.0,
            &self.run.0,
            share.as_bytes(),
        ]);
        digest.to_string().into()
    }
}
