//! Reads an index's page about one package, in either of the standard's forms: JSON or HTML.

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use reqwest::Url;
use serde_json::Value;

use super::list::filename_in;
use crate::packages::downloads::Hash;
use crate::packages::files::{items, text_of};
use crate::packages::registry::Response;

pub(super) const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";

#[derive(Clone)]
pub(super) struct IndexFile {
    pub(super) filename: String,
    pub(super) url: Url,
    pub(super) hash: Option<Hash>,
    pub(super) requires_python: String,
    pub(super) is_yanked: bool,
}

/// Gives `None` for a page that is in neither form.
pub(super) fn read_page(page: &Response) -> Option<Vec<IndexFile>> {
    if page.body.trim_ascii_start().starts_with(b"{") {
        let json: Value = serde_json::from_slice(&page.body).ok()?;
        let files = items(&json["files"]);
        return Some(
            files
                .filter_map(|file| from_json(&page.url, file))
                .collect(),
        );
    }
    let mut reader = quick_xml::Reader::from_reader(&page.body[..]);
    let config = reader.config_mut();
    config.check_end_names = false;
    config.allow_unmatched_ends = true;
    config.allow_dangling_amp = true;
    let mut files = Vec::new();
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) if tag.name().0.eq_ignore_ascii_case(b"a") => {
                files.extend(from_link(&page.url, &tag));
            }
            Event::Eof => return Some(files),
            _ => {}
        }
    }
}

fn from_json(page: &Url, file: &Value) -> Option<IndexFile> {
    let sha256 = file["hashes"]["sha256"].as_str();
    Some(IndexFile {
        filename: file["filename"].as_str()?.to_owned(),
        url: page.join(file["url"].as_str()?).ok()?,
        hash: sha256.and_then(|digits| Hash::from_hex(&format!("sha256:{digits}"))),
        requires_python: text_of(&file["requires-python"]).to_owned(),
        is_yanked: file["yanked"] == true || file["yanked"].is_string(),
    })
}

fn from_link(page: &Url, tag: &BytesStart<'_>) -> Option<IndexFile> {
    let attribute = |name: &str| {
        let mut attributes = tag.html_attributes().flatten();
        let found = attributes.find(|it| it.key.0 == name.as_bytes())?;
        let written = String::from_utf8_lossy(&found.value);
        // HTML allows a bare ampersand, as in the query of an address.
        Some(unescape(&written).map_or(written.to_string(), String::from))
    };
    let url = page.join(&attribute("href")?).ok()?;
    Some(IndexFile {
        filename: filename_in(url.as_str()),
        hash: url.fragment().and_then(Hash::from_hex),
        requires_python: attribute("data-requires-python").unwrap_or_default(),
        is_yanked: attribute("data-yanked").is_some(),
        url,
    })
}
