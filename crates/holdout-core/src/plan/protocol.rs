//! The two formats in which a plan can be written.

/// The format that a plan names in its key `protocol`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    JsonRpc,
    HoldoutV1,
}

impl Protocol {
    /// Gives the name as a plan writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::JsonRpc => "node-json-rpc-v1",
            Self::HoldoutV1 => "holdout-v1",
        }
    }
}
