//! What an audit reports: for each way round the check, whether it is open and why.

/// One way round the check, and what the audit found out about it.
pub(crate) struct Point {
    pub(crate) name: &'static str,
    pub(crate) state: State,
    pub(crate) detail: String,
}

/// Whether a way round the check is open. The states are ordered from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Fine,
    Unknown,
    Open,
}

/// A state and the reason for it, before it is given the name of a point.
#[derive(Clone)]
pub(super) struct Finding {
    pub(super) state: State,
    pub(super) detail: String,
}

impl State {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fine => "fine",
            Self::Unknown => "unknown",
            Self::Open => "OPEN",
        }
    }

    pub(super) fn because(self, detail: impl Into<String>) -> Finding {
        Finding {
            state: self,
            detail: detail.into(),
        }
    }
}

impl Finding {
    pub(super) fn named(self, name: &'static str) -> Point {
        Point {
            name,
            state: self.state,
            detail: self.detail,
        }
    }
}
