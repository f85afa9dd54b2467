//! The start of every HTTP client, and what they all read of a reply.

use http::HeaderMap;

/// It follows `HTTPS_PROXY` and `NO_PROXY`.
pub(crate) fn client() -> reqwest::ClientBuilder {
    // This fails only where a provider is installed already.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in seconds and keeps the image small"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
}

pub(crate) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
