//! The real engine, and a proxy in front of it that records a run's requests and can put faults in
//! their way.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tempfile::TempDir;

use super::http::{Request, Response};

const SOCKET: &str = "/var/run/docker.sock";

/// Sends a request to the real engine, and gives its reply's JSON, or null if it has none.
pub(crate) fn call(method: &str, path: &str, body: &str) -> Value {
    call_with(method, path, "", body)
}

pub(crate) fn call_with(method: &str, path: &str, headers: &str, body: &str) -> Value {
    let mut socket = UnixStream::connect(SOCKET).expect("the tests need a running Docker engine");
    write!(
        socket,
        "{method} {path} HTTP/1.0\r\n{headers}content-type: application/json\r\ncontent-length: \
         {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    let reply = std::io::read_to_string(socket).unwrap();
    let (_head, body) = reply.split_once("\r\n\r\n").unwrap();
    serde_json::from_str(body).unwrap_or_default()
}

pub(crate) fn get(path: &str) -> Value {
    call("GET", path, "")
}

/// Removes an image that a test made, when the test ends.
pub(crate) struct OwnImage(pub(crate) String);

impl Drop for OwnImage {
    fn drop(&mut self) {
        let name = self.0.strip_prefix("holdout-built@").unwrap_or(&self.0);
        call("DELETE", &format!("/images/{name}?force=1"), "");
    }
}

/// What the proxy does to a request, in place of passing it through.
#[derive(Clone)]
pub(crate) enum Trouble {
    /// The proxy gives this reply itself, and the engine does not see the request.
    Reply(Response),
    /// The proxy closes the connection, and the engine does not see the request.
    Drop,
    /// The engine acts on the request. The proxy closes the connection after this many bytes of the
    /// reply's body, or before the reply if there is no number.
    Cut(Option<u64>),
    /// The reply ends as with `Cut`, but the connection stays open and silent.
    Stall(Option<u64>),
}

pub(crate) struct Proxy {
    folder: TempDir,
    seen: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    requests: Mutex<Vec<Request>>,
    /// All that went to the engine after a request's head: archives, and containers' input.
    streamed: Mutex<Vec<u8>>,
    /// The connections that are attached to containers.
    connections: Mutex<Vec<UnixStream>>,
}

impl Proxy {
    pub(crate) fn plain() -> Self {
        Self::new(|_| None)
    }

    /// Starts a proxy that answers a request itself wherever `rule` gives a response.
    pub(crate) fn new(rule: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Self {
        Self::troubled(move |request| rule(request).map(Trouble::Reply))
    }

    /// Starts a proxy that disturbs a request wherever `rule` gives a [`Trouble`].
    pub(crate) fn troubled(
        rule: impl Fn(&Request) -> Option<Trouble> + Send + Sync + 'static,
    ) -> Self {
        let proxy = Self {
            folder: TempDir::new().unwrap(),
            seen: Arc::default(),
        };
        let listener = UnixListener::bind(proxy.socket()).unwrap();
        let seen = Arc::clone(&proxy.seen);
        let rule = Arc::new(rule);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let seen = Arc::clone(&seen);
                let rule = Arc::clone(&rule);
                std::thread::spawn(move || serve(&client, &seen, &*rule));
            }
        });
        proxy
    }

    /// Starts a proxy that changes the engine's reply to `GET …path`.
    pub(crate) fn rewriting(
        path: &'static str,
        change: impl Fn(&mut Value) + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |request| {
            if !request.path.trim_end_matches('?').ends_with(path) {
                return None;
            }
            let mut reply = get(path);
            change(&mut reply);
            Some(Response::json(200, &reply))
        })
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.folder.path().join("engine.sock")
    }

    pub(crate) fn url(&self) -> String {
        format!("unix://{}", self.socket().display())
    }

    pub(crate) fn requests(&self, method: &str, part_of_path: &str) -> Vec<Request> {
        self.seen
            .requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.is(method, part_of_path))
            .cloned()
            .collect()
    }

    pub(crate) fn streamed(&self) -> String {
        String::from_utf8_lossy(&self.seen.streamed.lock().unwrap()).into_owned()
    }

    /// Tells whether `text` has gone to the engine, in any request or stream.
    pub(crate) fn has_sent(&self, text: &str) -> bool {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        if holds(&self.seen.streamed.lock().unwrap()) {
            return true;
        }
        let requests = self.seen.requests.lock().unwrap();
        requests.iter().any(|request| holds(&request.raw))
    }

    /// Drops every open connection, as an engine that restarts does.
    pub(crate) fn cut(&self) {
        for connection in self.seen.connections.lock().unwrap().drain(..) {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    /// Gives the API paths of the containers and volumes that the run made and that the engine
    /// still has.
    pub(crate) fn leftovers(&self) -> Vec<String> {
        let volumes = self.requests("POST", "/volumes/create");
        let first_volume = volumes.first().expect("the run made nothing").json();
        let run = first_volume["Labels"]["holdout.run"].clone();
        let is_ours = |thing: &&Value| thing["Labels"]["holdout.run"] == run;
        let paths = |things: &Value, kind: &str, key: &str| {
            let ours = things.as_array().into_iter().flatten().filter(is_ours);
            ours.map(|thing| format!("/{kind}/{}", thing[key].as_str().unwrap()))
                .collect::<Vec<_>>()
        };
        [
            paths(&get("/containers/json?all=1"), "containers", "Id"),
            paths(&get("/volumes")["Volumes"], "volumes", "Name"),
        ]
        .concat()
    }

    #[track_caller]
    pub(crate) fn assert_nothing_is_left(&self) {
        assert_eq!(self.remove_leftovers(), Vec::<String>::new());
    }

    pub(crate) fn remove_leftovers(&self) -> Vec<String> {
        let leftovers = self.leftovers();
        for path in &leftovers {
            call("DELETE", &format!("{path}?force=1"), "");
        }
        leftovers
    }
}

/// Records one request, and passes it and its reply on as far as `rule` allows.
fn serve(client: &UnixStream, seen: &Seen, rule: &impl Fn(&Request) -> Option<Trouble>) {
    let mut reader = BufReader::new(client);
    let Some(request) = Request::read(&mut reader) else {
        return;
    };
    seen.requests.lock().unwrap().push(request.clone());
    let (body_limit, stalls) = match rule(&request) {
        Some(Trouble::Reply(response)) => return response.send(client),
        Some(Trouble::Drop) => return,
        Some(Trouble::Cut(bytes)) => (bytes, false),
        Some(Trouble::Stall(bytes)) => (bytes, true),
        None => (Some(u64::MAX), false),
    };
    if request.path.contains("/attach") {
        seen.connections
            .lock()
            .unwrap()
            .push(client.try_clone().unwrap());
    }
    let engine = UnixStream::connect(SOCKET).unwrap();
    (&engine).write_all(&request.raw).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let is_whole = forward_reply(&engine, client, body_limit);
            if !stalls || is_whole {
                let _ = client.shutdown(Shutdown::Both);
            }
        });
        forward_stream(reader, &engine, seen);
    });
}

/// Copies the engine's reply to the client, with at most `body_limit` bytes of its body. With no
/// limit given, not even its head is copied. Tells whether the reply ended before the limit.
fn forward_reply(engine: &UnixStream, mut client: &UnixStream, body_limit: Option<u64>) -> bool {
    let mut reply = BufReader::new(engine);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if let Ok(0) | Err(_) = reply.read_until(b'\n', &mut head) {
            break;
        }
    }
    let Some(body_limit) = body_limit else {
        return false;
    };
    let mut allowed = head.chain(reply.take(body_limit));
    let copied = std::io::copy(&mut allowed, &mut client).unwrap_or(0);
    copied.saturating_sub(head.len() as u64) < body_limit
}

/// Copies what the client sends after its request to the engine, and records it.
fn forward_stream(mut client: impl Read, mut engine: &UnixStream, seen: &Seen) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(size @ 1..) = client.read(&mut buffer) {
        let bytes = &buffer[..size];
        seen.streamed.lock().unwrap().extend_from_slice(bytes);
        if engine.write_all(bytes).is_err() {
            break;
        }
    }
    let _ = engine.shutdown(Shutdown::Write);
}
