//! A plan's bytes before anything has checked them, and what can be told without parsing them.

use super::protocol::Protocol;

/// Bytes that claim to be a plan.
pub struct PlanText {
    pub bytes: Vec<u8>,
    pub is_yaml: bool,
    /// The keys that the plan was opened with, if it was sealed.
    pub keys: Vec<String>,
}

impl PlanText {
    /// Takes a file's bytes. The file's name decides between JSON and YAML.
    pub fn new(name: &str, bytes: Vec<u8>) -> Self {
        let name = name.to_ascii_lowercase();
        Self {
            bytes,
            keys: Vec::new(),
            is_yaml: name.ends_with(".yaml") || name.ends_with(".yml"),
        }
    }

    /// Takes the opened bytes of a sealed file. The sealed file's name may have lost the plan's own
    /// ending, so a JSON plan is also recognised by its first character.
    pub fn unsealed(name: &str, bytes: Vec<u8>) -> Self {
        let name = name.to_ascii_lowercase();
        let name = name.trim_end_matches(".age");
        let is_json = name.ends_with(".json") || starts_with_brace(&bytes);
        let mut text = Self::new(name, bytes);
        if !is_json {
            text.is_yaml = true;
        }
        text
    }

    /// Guesses the protocol. The guess decides only the version of the report on a refused plan.
    pub fn likely_protocol(&self) -> Protocol {
        if self.mentions(Protocol::JsonRpc) {
            Protocol::JsonRpc
        } else if self.is_yaml || self.mentions(Protocol::HoldoutV1) {
            Protocol::HoldoutV1
        } else {
            Protocol::JsonRpc
        }
    }

    /// Tells whether the bytes hold the protocol's name, in UTF-8 or in UTF-16.
    pub fn mentions(&self, protocol: Protocol) -> bool {
        let utf8 = protocol.name().as_bytes();
        // The name is ASCII, so in either byte order UTF-16 has a zero between each two letters.
        let utf16 = utf8.chunks(1).collect::<Vec<_>>().join(&0);
        [utf8, &utf16]
            .iter()
            .any(|form| memchr::memmem::find(&self.bytes, form).is_some())
    }
}

/// Tells whether the first visible ASCII character is `{`.
fn starts_with_brace(bytes: &[u8]) -> bool {
    bytes.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'{')
}
