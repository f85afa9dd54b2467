//! The pin, and the proof that a plan's bytes matched it.

use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};

use super::{PLAN_BYTES, Protocol};

const BOM: &[u8] = b"\xef\xbb\xbf";

/// The SHA-256 that the launcher expects of the plan.
pub struct Pin(Digest);

/// Bytes that claim to be a plan.
pub struct PlanText {
    pub bytes: Vec<u8>,
    pub is_yaml: bool,
    /// The keys that it was opened with, if it was sealed.
    pub keys: Vec<String>,
}

/// Bytes that matched the pin.
pub struct Pinned {
    text: PlanText,
    digest: Digest,
}

impl PlanText {
    /// The name decides between JSON and YAML.
    pub fn new(name: &str, bytes: Vec<u8>) -> Self {
        let name = name.to_ascii_lowercase();
        Self {
            bytes,
            keys: Vec::new(),
            is_yaml: name.ends_with(".yaml") || name.ends_with(".yml"),
        }
    }

    /// A sealed file's name may have lost the plan's own ending. Then a JSON plan is told by its first character.
    pub fn unsealed(name: &str, bytes: Vec<u8>) -> Self {
        let name = name.to_ascii_lowercase();
        let name = name.trim_end_matches(".age");
        let is_json = name.ends_with(".json")
            || bytes.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'{');
        let text = Self::new(name, bytes);
        Self {
            is_yaml: text.is_yaml || !is_json,
            ..text
        }
    }

    /// A guess that decides only the version of the report on a refused plan.
    pub fn likely_protocol(&self) -> Protocol {
        let is_v1 = !self.mentions(Protocol::JsonRpc)
            && (self.is_yaml || self.mentions(Protocol::HoldoutV1));
        if is_v1 {
            Protocol::HoldoutV1
        } else {
            Protocol::JsonRpc
        }
    }

    /// In UTF-8 or in UTF-16.
    pub fn mentions(&self, protocol: Protocol) -> bool {
        let name = protocol.name().as_bytes();
        let wide = name.chunks(1).collect::<Vec<_>>().join(&0);
        [name, &wide]
            .iter()
            .any(|form| memchr::memmem::find(&self.bytes, form).is_some())
    }
}

impl From<Digest> for Pin {
    fn from(digest: Digest) -> Self {
        Self(digest)
    }
}

impl Pin {
    /// Takes the digest as tools print it: in either case, after `sha256:`, or in a line of `sha256sum`.
    pub fn parse(text: &str) -> Result<Self, RunError> {
        let text = text
            .trim()
            .trim_start_matches(['\u{feff}', '\\'])
            .to_ascii_lowercase();
        let word = match text.rsplit_once(" = ") {
            Some((start, digest)) if start.starts_with("sha256 (") => digest,
            _ => text
                .trim_start_matches("sha256:")
                .split_whitespace()
                .next()
                .unwrap_or_default(),
        };
        Digest::from_hex(word).filter(|_| text.lines().count() == 1).map(Self).ok_or_else(|| {
            RunError::new(
                Reason::ManifestInvalid,
                match word.len() {
                    0 => "The pin is empty.",
                    _ => "The pin is not a SHA-256 digest: it must be 64 hexadecimal digits, on one line.",
                },
                "Give the digest that sha256sum prints for the plan.",
            )
        })
    }

    pub fn digest(&self) -> Digest {
        self.0
    }

    pub fn check(&self, text: PlanText) -> Result<Pinned, RunError> {
        if text.bytes.len() > PLAN_BYTES {
            return Err(RunError::new(
                Reason::ManifestInvalid,
                "The plan is larger than the limit of 64 MiB.",
                "Split it into several plans, each with a check of its own.",
            ));
        }
        let digest = Digest::of(&text.bytes);
        if digest == self.0 {
            return Ok(Pinned { text, digest });
        }
        let mismatch = format!(
            "The plan does not match its pin: its SHA-256 is {digest}, and the pin is {}.",
            self.0
        );
        Err(match self.harmless_change(&text.bytes) {
            Some(change) => RunError::new(
                Reason::ManifestInvalid,
                format!("{mismatch} The only difference is that {change} after pinning."),
                "Restore the bytes or pin the file as it is. To stop git from converting it, mark it -text in \
                 .gitattributes.",
            ),
            None => RunError::new(
                Reason::ManifestInvalid,
                mismatch,
                "If you changed the plan, review the change and update the pin. Otherwise, find out who did.",
            ),
        })
    }

    /// Undoes what editors and git do to a file, to see whether that explains the mismatch.
    fn harmless_change(&self, bytes: &[u8]) -> Option<String> {
        let body = std::str::from_utf8(bytes.strip_prefix(BOM).unwrap_or(bytes)).ok()?;
        let (kept_bom, other_bom, bom_change): (&[u8], &[u8], _) = match bytes.starts_with(BOM) {
            true => (BOM, b"", "a BOM (byte order mark) was added"),
            false => (b"", BOM, "its BOM (byte order mark) was removed"),
        };
        let with_lf = body.replace("\r\n", "\n");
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
        bodies.into_iter().find_map(|(body, change)| {
            [(kept_bom, None), (other_bom, Some(bom_change))]
                .into_iter()
                .find_map(|(bom, bom_change)| {
                    let changes = || {
                        change
                            .into_iter()
                            .chain(bom_change)
                            .collect::<Vec<_>>()
                            .join(" and ")
                    };
                    (Digest::of_parts([bom, body.as_bytes()]) == self.0).then(changes)
                })
        })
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
