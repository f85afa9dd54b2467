//! Sealed plans, records and shards: age files (<https://age-encryption.org/v1>), which anybody may hold.
//!
//! Sealing keeps a plan secret, and no more. Anyone can seal to a public recipient, so only the pin says whose it is.
#![allow(
    deprecated,
    reason = "X25519 is not post-quantum, but it is the only kind of key that every age reads"
)]

mod shard;

use std::io::{BufRead, Read};

use age::armor::ArmoredReader;
use age::secrecy::ExposeSecret;
use age::{DecryptError, Decryptor, Encryptor, x25519};
use holdout_protocol::error::{Reason, RunError};

pub(crate) use self::shard::{SHARD_START, ShardKey};

const ARMOR: &[u8] = b"-----BEGIN AGE ENCRYPTED FILE-----";

/// What opens sealed plans. It has no `Debug`.
pub(crate) struct Key(Vec<x25519::Identity>);

impl Key {
    /// A new key, as the text of an identity file.
    pub(crate) fn generate() -> String {
        let identity = x25519::Identity::generate();
        format!(
            "# public key: {}\n{}\n",
            identity.to_public(),
            identity.to_string().expose_secret()
        )
    }

    /// Takes an identity file as `age-keygen` writes it, or only its key. The error quotes nothing.
    pub(crate) fn parse(text: &str) -> Result<Self, RunError> {
        // By words, as pasting into a secret may have turned line ends into spaces.
        let words =
            text.split(|character: char| !character.is_ascii_alphanumeric() && character != '-');
        match words
            .filter(|word| word.starts_with("AGE-SECRET-KEY-"))
            .map(str::parse)
            .collect::<Result<Vec<_>, _>>()
        {
            _ if text.trim().is_empty() => Err(no_key()),
            Ok(keys) if !keys.is_empty() => Ok(Self(keys)),
            _ => Err(RunError::launcher(
                "The plan's key is not an age identity of the X25519 kind.",
                "Give the line that starts with AGE-SECRET-KEY-1, or its whole file. The line that starts with age1 is \
                 the public half.",
            )),
        }
    }

    pub(crate) fn recipients(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|identity| identity.to_public().to_string())
            .collect()
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|identity| identity.to_string().expose_secret().to_owned())
            .collect()
    }

    /// For a file too large to hold. Damage shows as an error in reading.
    pub(crate) fn opening(
        &self,
        sealed: impl std::io::BufRead + 'static,
    ) -> Result<Box<dyn Read>, String> {
        let opened = Decryptor::new_buffered(ArmoredReader::new(sealed)).and_then(|file| {
            file.decrypt(self.0.iter().map(|identity| identity as &dyn age::Identity))
        });
        match opened {
            Ok(plain) => Ok(Box::new(plain)),
            Err(DecryptError::NoMatchingKeys) => Err("it was not sealed to this key".to_owned()),
            Err(_) => Err("it is damaged or cut".to_owned()),
        }
    }

    /// Reads at most one byte past `limit`.
    pub(crate) fn open(&self, sealed: &[u8], limit: usize) -> Result<Vec<u8>, RunError> {
        let mut plain = Vec::new();
        let opened = Decryptor::new_buffered(ArmoredReader::new(without_preamble(sealed)))
            .and_then(|file| {
                file.decrypt(self.0.iter().map(|identity| identity as &dyn age::Identity))
            })
            .and_then(|reader| Ok(reader.take(limit as u64 + 1).read_to_end(&mut plain)?));
        opened.map(|_| plain).map_err(|error| match error {
            DecryptError::NoMatchingKeys => RunError::launcher(
                "The plan was not sealed to this key.",
                "Give the key that it was sealed with, or seal it again. A passphrase is not supported.",
            ),
            _ => RunError::new(
                Reason::ManifestInvalid,
                "The sealed plan is damaged or cut.",
                "Restore it, or seal the plan again. Git may have converted a binary age file: mark it -text.",
            ),
        })
    }
}

pub(crate) fn is_sealed(bytes: &[u8]) -> bool {
    [ARMOR, b"age-encryption.org/"]
        .iter()
        .any(|start| without_preamble(bytes).starts_with(start))
}

/// How many X25519 keys open a sealed file. Its header has a line for each.
pub(crate) fn recipient_count(sealed: &[u8]) -> usize {
    let lines = ArmoredReader::new(without_preamble(sealed))
        .split(b'\n')
        .map_while(Result::ok);
    lines
        .take_while(|line| !line.starts_with(b"---"))
        .filter(|line| line.starts_with(b"-> X25519 "))
        .count()
}

/// As text, which survives git's conversion of line ends.
pub(crate) fn seal(plain: &[u8], recipients: &[String]) -> Result<Vec<u8>, RunError> {
    let encryptor = encryptor(recipients)?;
    let encrypt = || {
        let armor =
            age::armor::ArmoredWriter::wrap_output(Vec::new(), age::armor::Format::AsciiArmor)?;
        let mut writer = encryptor.wrap_output(armor)?;
        std::io::Write::write_all(&mut writer, plain)?;
        writer.finish()?.finish()
    };
    encrypt().map_err(|error| RunError::bug(&format!("sealing failed: {error}")))
}

/// Seals what is written to it, in age's binary form.
pub(crate) struct Sealing<W: std::io::Write>(age::stream::StreamWriter<W>);

impl<W: std::io::Write> Sealing<W> {
    pub(crate) fn new(out: W, recipients: &[String]) -> Result<std::io::Result<Self>, RunError> {
        Ok(encryptor(recipients)?.wrap_output(out).map(Self))
    }

    pub(crate) fn stream(&mut self) -> &mut dyn std::io::Write {
        &mut self.0
    }

    pub(crate) fn finish(self) -> std::io::Result<W> {
        self.0.finish()
    }
}

fn encryptor(recipients: &[String]) -> Result<Encryptor, RunError> {
    let refusal = || {
        RunError::launcher(
            "A recipient is not an age public key.",
            "Give the key that starts with age1.",
        )
    };
    let recipients = recipients
        .iter()
        .map(|recipient| recipient.parse::<x25519::Recipient>())
        .collect::<Result<Vec<_>, _>>();
    let recipients = recipients.map_err(|_| refusal())?;
    Encryptor::with_recipients(
        recipients
            .iter()
            .map(|recipient| recipient as &dyn age::Recipient),
    )
    .map_err(|_| refusal())
}

pub(crate) fn no_key() -> RunError {
    RunError::launcher(
        "The plan is sealed, and its key is missing or empty.",
        "Pass --plan-key FILE, or set the input plan-key. On pull_request, forks and Dependabot get no secrets, and a \
         job gets an environment's only if it names that environment: see docs/github.md.",
    )
}

/// An editor may have put a BOM or an empty line first.
fn without_preamble(bytes: &[u8]) -> &[u8] {
    bytes
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(bytes)
        .trim_ascii_start()
}
