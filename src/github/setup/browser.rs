//! Serves the page of GitHub's manifest flow, on loopback. It has the browser post the App's manifest
//! to GitHub, which sends the browser back with a code for the new App's key.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use holdout_protocol::digest::nonce;
use holdout_protocol::error::{Reason, RunError};
use http::{HeaderValue, Response, StatusCode, Uri, header};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use quick_xml::escape::escape;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::{Url, form_urlencoded};

use super::choices::{PATIENCE, waited_in_vain};

const LAST_REPLY_TIME: Duration = Duration::from_millis(300);

pub(super) struct ManifestPage {
    listener: TcpListener,
    port: u16,
    /// Every address of the page holds this, so no other site can send a code of its own App here.
    secret: String,
}

/// The browser has come back, and waits to be sent on.
pub(super) struct Answer {
    pub(super) code: String,
    next_page: oneshot::Sender<String>,
    connections: JoinSet<()>,
}

struct Site {
    secret: String,
    form: String,
    codes: mpsc::Sender<(String, oneshot::Sender<String>)>,
}

impl ManifestPage {
    pub(super) async fn open() -> Result<Self, RunError> {
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .map_err(cannot_serve)?;
        Ok(Self {
            port: listener.local_addr().map_err(cannot_serve)?.port(),
            listener,
            secret: nonce()?,
        })
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}", self.port, self.secret)
    }

    /// Serves the page until the browser is back from `creation_url`.
    pub(super) async fn serve(
        self,
        creation_url: &Url,
        mut manifest: Value,
    ) -> Result<Answer, RunError> {
        manifest["redirect_url"] = format!("{}/done", self.url()).into();
        let form = format!(
            "<!doctype html><title>holdout setup</title><body onload=\"document.forms[0].submit()\">\
             <form method=\"post\" action=\"{}?state={}\"><input type=\"hidden\" name=\"manifest\" value=\"{}\">\
             <button>Make the App on GitHub</button></form>",
            escape(creation_url.as_str()),
            self.secret,
            escape(manifest.to_string()),
        );
        let (codes, mut arrivals) = mpsc::channel(1);
        let site = Arc::new(Site {
            secret: self.secret,
            form,
            codes,
        });

        let mut connections = JoinSet::new();
        let accepting = async {
            loop {
                let stream = tokio::select! {
                    Some(arrival) = arrivals.recv() => return Ok(arrival),
                    accepted = self.listener.accept() => accepted.map_err(cannot_serve)?.0,
                };
                let site = Arc::clone(&site);
                connections.spawn(async move {
                    let service = service_fn(|request| site.reply(request.uri().clone()));
                    let mut server = http1::Builder::new();
                    // A browser may drop a connection at any time, and opens another if it needs one.
                    let _ = server
                        .keep_alive(false)
                        .serve_connection(TokioIo::new(stream), service)
                        .await;
                });
            }
        };
        let arrival: Result<_, RunError> = timeout(PATIENCE, accepting)
            .await
            .map_err(|_| waited_in_vain("the new App"))?;
        let (code, next_page) = arrival?;
        Ok(Answer {
            code,
            next_page,
            connections,
        })
    }
}

impl Answer {
    pub(super) async fn send_browser_to(self, url: String) {
        // The terminal shows the address too, so a browser that has gone is no loss.
        let _ = self.next_page.send(url);
        let _ = timeout(LAST_REPLY_TIME, self.connections.join_all()).await;
    }
}

impl Site {
    async fn reply(&self, uri: Uri) -> Result<Response<Full<Bytes>>, Infallible> {
        let parameter = |name: &str| {
            let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
            pairs
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.into_owned())
        };
        let rest = uri
            .path()
            .strip_prefix('/')
            .and_then(|it| it.strip_prefix(&self.secret));
        Ok(match (rest, parameter("code")) {
            (Some(""), _) => page(StatusCode::OK, &self.form),
            (Some("/done"), Some(code)) if parameter("state").as_ref() == Some(&self.secret) => {
                self.hand_over(code).await
            }
            _ => page(StatusCode::NOT_FOUND, "There is no such page."),
        })
    }

    async fn hand_over(&self, code: String) -> Response<Full<Bytes>> {
        let (sender, next_page) = oneshot::channel();
        let _ = self.codes.send((code, sender)).await;
        let mut response = page(StatusCode::OK, "Go back to your terminal.");
        if let Some(url) = next_page
            .await
            .ok()
            .and_then(|it| HeaderValue::try_from(it).ok())
        {
            *response.status_mut() = StatusCode::SEE_OTHER;
            response.headers_mut().insert(header::LOCATION, url);
        }
        response
    }
}

fn page(status: StatusCode, html: &str) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(html.to_owned()));
    *response.status_mut() = status;
    let html_type = HeaderValue::from_static("text/html; charset=utf-8");
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, html_type);
    response
}

fn cannot_serve(error: std::io::Error) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        format!("holdout cannot serve a page on this machine: {error}."),
        "Make the App by hand, and pass --app-id and --app-key.",
    )
}
