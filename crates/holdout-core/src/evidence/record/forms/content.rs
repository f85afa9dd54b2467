//! A container's text, and files, as a record has them.

use holdout_protocol::text::ForeignText;
use holdout_protocol::value::{Value, tagged};

use crate::evidence::flaw::EvidenceFlaw;
use crate::evidence::record::fields::{Fields, Read, typed};

pub(crate) fn text(text: &ForeignText) -> Value {
    let (text, dropped) = text.stored();
    let mut fields = vec![("text", text.into())];
    if dropped > 0 {
        fields.push(("bytes_not_kept", typed(&dropped)));
    }
    Value::object(fields)
}

pub(crate) fn read_text(value: Value) -> Read<ForeignText> {
    Fields::read(value, |fields| {
        let text: String = fields.typed("text")?;
        let dropped: Option<u64> = fields.typed("bytes_not_kept")?;
        Ok(ForeignText::restored(&text, dropped.unwrap_or(0)))
    })
}

/// Writes a file. One that does not exist has a name and no content.
pub(super) fn file(name: &str, content: Option<&[u8]>) -> Value {
    let mut fields = vec![("name", name.into())];
    if let Some(content) = content {
        fields.push(("content", tagged::text_or_bytes(content)));
    }
    Value::object(fields)
}

pub(super) fn read_file(value: Value) -> Read<(String, Option<Vec<u8>>)> {
    Fields::read(value, |fields| {
        let name = fields.typed("name")?;
        let content = fields.if_present("content", read_bytes)?;
        Ok((name, content))
    })
}

pub(super) fn read_bytes(value: Value) -> Read<Vec<u8>> {
    tagged::as_bytes(&value).ok_or(EvidenceFlaw::Malformed)
}
