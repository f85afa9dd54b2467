//! The pin, and the proof that a plan's bytes matched it.

use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};

use super::limits::PLAN_BYTES;
use super::text::PlanText;

const BOM: &[u8] = b"\xef\xbb\xbf";

/// The SHA-256 that the launcher expects of the plan.
pub struct Pin(Digest);

/// Bytes that matched the pin. The fields are private, so that only [`Pin::check`] can make one.
pub struct Pinned {
    text: PlanText,
    digest: Digest,
}

impl From<Digest> for Pin {
    fn from(digest: Digest) -> Self {
        Self(digest)
    }
}

impl Pin {
    /// Reads a digest as tools print it: in upper or lower case, after `sha256:`, or in a line of
    /// `sha256sum`.
    pub fn parse(text: &str) -> Result<Self, RunError> {
        let text = text
            .trim()
            .trim_start_matches(['\u{feff}', '\\'])
            .to_ascii_lowercase();
        let hex = digest_word(&text);
        if let Some(digest) = Digest::from_hex(hex)
            && text.lines().count() == 1
        {
            return Ok(Self(digest));
        }
        let cause = if hex.is_empty() {
            "The pin is empty."
        } else {
            "The pin is not a SHA-256 digest: it must be 64 hexadecimal digits, on one line."
        };
        Err(RunError::new(
            Reason::ManifestInvalid,
            cause,
            "Give the digest that sha256sum prints for the plan.",
        ))
    }

    pub fn digest(&self) -> Digest {
        self.0
    }

    /// Accepts the bytes only if they are within the limit on size and have the pinned digest.
    pub fn check(&self, text: PlanText) -> Result<Pinned, RunError> {
        if text.bytes.len() > PLAN_BYTES {
            return Err(RunError::new(
                Reason::ManifestInvalid,
                "The plan is larger than the limit of 64 MiB.",
                "Split it into several plans, each with a check of its own.",
            ));
        }
        let digest = Digest::of(&text.bytes);
        if digest != self.0 {
            return Err(self.mismatch(digest, &text.bytes));
        }
        Ok(Pinned { text, digest })
    }

    /// Makes the error for `bytes`, whose `digest` is not the pinned one.
    fn mismatch(&self, digest: Digest, bytes: &[u8]) -> RunError {
        let cause = format!(
            "The plan does not match its pin: its SHA-256 is {digest}, and the pin is {}.",
            self.0
        );
        match self.harmless_change(bytes) {
            Some(change) => RunError::new(
                Reason::ManifestInvalid,
                format!("{cause} The only difference is that {change} after pinning."),
                "Restore the bytes or pin the file as it is. To stop git from converting it, mark \
                 it -text in .gitattributes.",
            ),
            None => RunError::new(
                Reason::ManifestInvalid,
                cause,
                "If you changed the plan, review the change and update the pin. Otherwise, find \
                 out who did.",
            ),
        }
    }

    /// Undoes each thing that editors and git do to a file, and names the change that explains the
    /// mismatch, if one does.
    fn harmless_change(&self, bytes: &[u8]) -> Option<String> {
        let body = std::str::from_utf8(bytes.strip_prefix(BOM).unwrap_or(bytes)).ok()?;
        let with_lf = body.replace("\r\n", "\n");

        // Both tables pair what may have been pinned with the change that would have followed.
        let bodies = [
            (body, None),
            (&with_lf, Some("its line ends changed from LF to CRLF")),
            (
                &with_lf.replace('\n', "\r\n"),
                Some("its line ends changed from CRLF to LF"),
            ),
            (
                body.trim_end_matches(['\r', '\n']),
                Some("a line end was added at its end"),
            ),
            (&format!("{body}\n"), Some("its last line end was removed")),
        ];
        let boms: [(&[u8], _); 2] = if bytes.starts_with(BOM) {
            [
                (BOM, None),
                (b"", Some("a BOM (byte order mark) was added")),
            ]
        } else {
            [
                (b"", None),
                (BOM, Some("its BOM (byte order mark) was removed")),
            ]
        };

        for (body, body_change) in bodies {
            for (bom, bom_change) in boms {
                if Digest::of_parts([bom, body.as_bytes()]) == self.0 {
                    let changes: Vec<_> = body_change.into_iter().chain(bom_change).collect();
                    return Some(changes.join(" and "));
                }
            }
        }
        None
    }
}

impl Pinned {
    pub fn text(&self) -> &PlanText {
        &self.text
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }
}

/// Picks the digest out of `sha256 (FILE) = HEX`, `sha256:HEX` or `HEX FILE`.
fn digest_word(line: &str) -> &str {
    if let Some((start, digest)) = line.rsplit_once(" = ")
        && start.starts_with("sha256 (")
    {
        return digest;
    }
    line.trim_start_matches("sha256:")
        .split_whitespace()
        .next()
        .unwrap_or_default()
}
