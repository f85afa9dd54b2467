//! Seals data to public keys: a plan as text, and a record as a binary stream.

use std::io;
use std::io::Write;

use age::armor::{ArmoredWriter, Format};
use age::stream::StreamWriter;
use age::{Encryptor, Recipient, x25519};
use holdout_protocol::error::RunError;

/// Seals `plain` to the public keys in `recipients`. The result is in age's text form, which
/// survives git's conversion of line ends.
pub(crate) fn seal(plain: &[u8], recipients: &[String]) -> Result<Vec<u8>, RunError> {
    encrypt_as_text(encryptor(recipients)?, plain)
        .map_err(|error| RunError::bug(&format!("sealing failed: {error}")))
}

/// A stream that seals what is written to it, in age's binary form.
pub(crate) struct SealedWriter<W: Write>(pub(super) StreamWriter<W>);

impl<W: Write> SealedWriter<W> {
    /// Writes the header for `recipients` to `out`. The outer error is a bad recipient. The inner
    /// one is a failed write, which is left to the caller because only it can name the file.
    pub(crate) fn new(out: W, recipients: &[String]) -> Result<io::Result<Self>, RunError> {
        Ok(encryptor(recipients)?.wrap_output(out).map(Self))
    }

    pub(crate) fn stream(&mut self) -> &mut dyn Write {
        &mut self.0
    }

    /// Writes the last chunk, without which the file cannot be read to its end, and gives the inner
    /// writer back.
    pub(crate) fn finish(self) -> io::Result<W> {
        self.0.finish()
    }
}

fn encrypt_as_text(encryptor: Encryptor, plain: &[u8]) -> io::Result<Vec<u8>> {
    let armor = ArmoredWriter::wrap_output(Vec::new(), Format::AsciiArmor)?;
    let mut writer = encryptor.wrap_output(armor)?;
    writer.write_all(plain)?;
    let armor = writer.finish()?;
    armor.finish()
}

fn encryptor(recipients: &[String]) -> Result<Encryptor, RunError> {
    let keys: Vec<x25519::Recipient> = recipients
        .iter()
        .map(|recipient| recipient.parse().map_err(|_| bad_recipient()))
        .collect::<Result<_, _>>()?;
    Encryptor::with_recipients(keys.iter().map(|key| key as &dyn Recipient))
        .map_err(|_| bad_recipient())
}

fn bad_recipient() -> RunError {
    RunError::launcher(
        "A recipient is not an age public key.",
        "Give the key that starts with age1.",
    )
}
