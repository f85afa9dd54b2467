//! The set-up that holdout's HTTP clients share, so that the one for GitHub and the one for a
//! judge use the same TLS library.

use http::HeaderMap;

/// Starts building a client that uses ring for TLS, and that obeys `HTTPS_PROXY` and `NO_PROXY`.
pub(crate) fn client() -> reqwest::ClientBuilder {
    // The error is ignored, because it only means that a provider is installed already.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in seconds and keeps the image \
                  small"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
}

/// Gives a header's value, or `None` if the header is missing or is not visible ASCII.
pub(crate) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Tells whether an address leads to this machine.
pub(crate) fn is_loopback(url: &url::Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<std::net::IpAddr>()
            .is_ok_and(|it| it.is_loopback())
}
