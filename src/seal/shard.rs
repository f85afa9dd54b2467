//! A shard's file: one line in clear that says what it is, and its record as an age file under a passphrase. That
//! follows from the launcher's secret and from the line, so the line cannot be changed either.

use std::io;
use std::io::{BufRead, Read, Write};

use age::secrecy::SecretString;
use age::{Decryptor, Encryptor, scrypt};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;

use super::Sealing;

pub(crate) const SHARD_START: &str = "holdout-shard-v1";
const SHORTEST_KEY: usize = 32;
/// The key is random, and needs no slow hash.
const WORK_FACTOR: u8 = 10;

/// The launcher's secret, for one run. It has no `Debug`.
#[derive(Clone)]
pub(crate) struct ShardKey {
    secret: Digest,
    run: Digest,
}

impl ShardKey {
    pub(crate) fn new(secret: &str, run: &str) -> Result<Self, RunError> {
        if secret.trim().len() < SHORTEST_KEY {
            return Err(RunError::launcher(
                "The shards' key is missing, or has fewer than 32 characters.",
                "Make one with openssl rand -hex 32, and give it as HOLDOUT_SHARD_KEY or the input shard-key.",
            ));
        }
        if run.is_empty() {
            return Err(RunError::launcher(
                "The shards have no run ID.",
                "Pass --run-id, with a new one for each run.",
            ));
        }
        Ok(Self {
            secret: Digest::of(secret.trim().as_bytes()),
            run: Digest::of(run.as_bytes()),
        })
    }

    pub(crate) fn sealing<W: Write>(&self, share: &str, mut out: W) -> io::Result<Sealing<W>> {
        let mut recipient = scrypt::Recipient::new(self.passphrase(share));
        recipient.set_work_factor(WORK_FACTOR);
        writeln!(out, "{SHARD_START} {share} {}", self.run)?;
        let encryptor = Encryptor::with_recipients([&recipient as &dyn age::Recipient].into_iter());
        encryptor
            .map_err(io::Error::other)?
            .wrap_output(out)
            .map(Sealing)
    }

    /// Gives the share, and the record. Damage further on shows as an error in reading that.
    pub(crate) fn opening<R: BufRead>(
        &self,
        mut file: R,
    ) -> Result<(String, impl Read + use<R>), &'static str> {
        let mut line = String::new();
        let _ = file.by_ref().take(200).read_line(&mut line);
        let [SHARD_START, share, run] =
            line.trim_end_matches('\n').split(' ').collect::<Vec<_>>()[..]
        else {
            return Err("it is not a file that holdout shard run wrote");
        };
        if run != self.run.to_string() {
            return Err("it is of another run");
        }
        let mut identity = scrypt::Identity::new(self.passphrase(share));
        identity.set_max_work_factor(WORK_FACTOR);
        let record = Decryptor::new_buffered(file)
            .and_then(|file| file.decrypt([&identity as &dyn age::Identity].into_iter()));
        Ok((
            share.to_owned(),
            record.map_err(|_| "it was altered, or sealed under another key")?,
        ))
    }

    fn passphrase(&self, share: &str) -> SecretString {
        Digest::of_parts([
            SHARD_START.as_bytes(),
            &self.secret.0,
            &self.run.0,
            share.as_bytes(),
        ])
        .to_string()
        .into()
    }
}
