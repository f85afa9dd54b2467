//! A stream in which a mark says that all of a case's output has come.

pub(crate) struct MarkedStream {
    /// Until it has come.
    mark: Option<String>,
    /// Output that may be the start of the mark.
    held: Vec<u8>,
}

impl MarkedStream {
    /// Without a mark, all passes and the stream counts as ended.
    pub(crate) fn new(mark: Option<String>) -> Self {
        Self {
            mark,
            held: Vec::new(),
        }
    }

    /// Gives the bytes that are certainly output.
    pub(crate) fn pass(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        let mark = self.mark.as_deref().unwrap_or_default();
        if let Some(start) = memchr::memmem::find(&self.held, mark.as_bytes()) {
            self.held.drain(start..start + mark.len());
            self.mark = None;
        }
        let uncertain = self.mark.as_ref().map_or(0, String::len);
        self.held
            .drain(..self.held.len().saturating_sub(uncertain))
            .collect()
    }

    pub(crate) fn held(&self) -> &[u8] {
        &self.held
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.mark.is_none()
    }
}
