//! Finds the mark which says that all of a case's output has come, and keeps it out of that output.

use memchr::memmem;

pub(crate) struct MarkedStream {
    /// The mark to look for, until it has come.
    mark: Option<String>,
    /// The latest output, which is held back because it may be the start of the mark.
    held: Vec<u8>,
}

impl MarkedStream {
    /// Without a mark, all output passes at once, and the stream counts as ended.
    pub(crate) fn new(mark: Option<String>) -> Self {
        Self {
            mark,
            held: Vec::new(),
        }
    }

    /// Takes the next bytes of the stream, and gives those that are certainly output.
    pub(crate) fn pass(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        if let Some(mark) = &self.mark
            && let Some(start) = memmem::find(&self.held, mark.as_bytes())
        {
            self.held.drain(start..start + mark.len());
            self.mark = None;
        }
        let uncertain = self.mark.as_ref().map_or(0, String::len);
        let certain = self.held.len().saturating_sub(uncertain);
        self.held.drain(..certain).collect()
    }

    /// Gives what is still held back. If the stream ends without its mark, that is output too.
    pub(crate) fn held(&self) -> &[u8] {
        &self.held
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.mark.is_none()
    }
}
