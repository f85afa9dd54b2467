//! The real engine, and a proxy in front of it that records a run's requests and can put faults in their way.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tempfile::TempDir;

use super::http::{Request, Response};

const SOCKET: &str = "/var/run/docker.sock";

/// Asks the real engine.
pub(crate) fn call(method: &str, path: &str, body: &str) -> Value {
    call_with(method, path, "", body)
}

pub(crate) fn call_with(method: &str, path: &str, headers: &str, body: &str) -> Value {
    let mut socket = UnixStream::connect(SOCKET).expect("the tests need a running Docker engine");
    write!(
        socket,
        "{method} {path} HTTP/1.0\r\n{headers}content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    let reply = std::io::read_to_string(socket).unwrap();
    serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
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

/// What becomes of a request in place of the usual.
#[derive(Clone)]
pub(crate) enum Trouble {
    /// The engine does not see it.
    Reply(Response),
    /// The connection is closed, and the engine does not see it.
    Drop,
    /// The engine acts on it. The connection is closed before the reply, or after this many bytes of its body.
    Cut(Option<u64>),
    /// As a cut, but the connection stays open and silent.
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
    connections: Mutex<Vec<UnixStream>>,
}

impl Proxy {
    pub(crate) fn plain() -> Self {
        Self::new(|_| None)
    }

    /// Where `rule` gives a response, the engine does not see the request.
    pub(crate) fn new(rule: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Self {
        Self::troubled(move |request| rule(request).map(Trouble::Reply))
    }

    pub(crate) fn troubled(
        rule: impl Fn(&Request) -> Option<Trouble> + Send + Sync + 'static,
    ) -> Self {
        let proxy = Self {
            folder: TempDir::new().unwrap(),
            seen: Arc::default(),
        };
        let listener = UnixListener::bind(proxy.socket()).unwrap();
        let (seen, rule) = (Arc::clone(&proxy.seen), Arc::new(rule));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (seen, rule) = (Arc::clone(&seen), Arc::clone(&rule));
                std::thread::spawn(move || serve(&client, &seen, &*rule));
            }
        });
        proxy
    }

    /// A proxy that changes the engine's reply to `GET …path`.
    pub(crate) fn rewriting(
        path: &'static str,
        change: impl Fn(&mut Value) + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |request| {
            request.path.trim_end_matches('?').ends_with(path).then(|| {
                let mut reply = get(path);
                change(&mut reply);
                Response::json(200, &reply)
            })
        })
    }

    pub(crate) fn socket(&self) -> std::path::PathBuf {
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

    /// Whether this text has gone to the engine, in any request or stream.
    pub(crate) fn has_sent(&self, text: &str) -> bool {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        holds(&self.seen.streamed.lock().unwrap())
            || self
                .seen
                .requests
                .lock()
                .unwrap()
                .iter()
                .any(|request| holds(&request.raw))
    }

    /// Drops every open connection, as an engine that restarts does.
    pub(crate) fn cut(&self) {
        self.seen
            .connections
            .lock()
            .unwrap()
            .drain(..)
            .for_each(|connection| drop(connection.shutdown(Shutdown::Both)));
    }

    /// The paths of the containers and volumes that the run made and that the engine still has.
    pub(crate) fn leftovers(&self) -> Vec<String> {
        let volumes = self.requests("POST", "/volumes/create");
        let run =
            volumes.first().expect("the run made nothing").json()["Labels"]["holdout.run"].clone();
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
        leftovers
            .iter()
            .for_each(|path| drop(call("DELETE", &format!("{path}?force=1"), "")));
        leftovers
    }
}

fn serve(client: &UnixStream, seen: &Seen, rule: &impl Fn(&Request) -> Option<Trouble>) {
    let mut reader = BufReader::new(client);
    let Some(request) = Request::read(&mut reader) else {
        return;
    };
    seen.requests.lock().unwrap().push(request.clone());
    let (limit, stalls) = match rule(&request) {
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
            let (mut reply, mut head) = (BufReader::new(&engine), Vec::new());
            while !head.ends_with(b"\r\n\r\n")
                && reply
                    .read_until(b'\n', &mut head)
                    .is_ok_and(|size| size > 0)
            {}
            let copied = limit.map(|limit| {
                std::io::copy(&mut head.chain(reply.take(limit)), &mut { client }).unwrap_or(0)
            });
            let is_whole = copied
                .zip(limit)
                .is_some_and(|(copied, limit)| copied - (head.len() as u64).min(copied) < limit);
            if !stalls || is_whole {
                let _ = client.shutdown(Shutdown::Both);
            }
        });
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = reader.read(&mut buffer) {
            seen.streamed
                .lock()
                .unwrap()
                .extend_from_slice(&buffer[..size]);
            if (&engine).write_all(&buffer[..size]).is_err() {
                break;
            }
        }
        let _ = engine.shutdown(Shutdown::Write);
    });
}
