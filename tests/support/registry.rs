//! Makes packages, and serves them on loopback: as a Python index under `/simple`, and as a Node
//! registry under `/npm`.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::http::{Request, Response};
use super::sha256;

const PACK: &str = "
import io, json, sys, tarfile, zipfile
out, files = io.BytesIO(), json.loads(sys.argv[2])
with zipfile.ZipFile(out, 'w') if sys.argv[1] == 'zip' else tarfile.open(fileobj=out, mode='w:gz') as archive:
    for name, text in files.items():
        if sys.argv[1] == 'zip':
            archive.writestr(name, text)
        else:
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
sys.stdout.buffer.write(out.getvalue())";

pub(crate) struct Registry {
    pub(crate) origin: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) requests: Vec<Request>,
    /// Each request needs this `Authorization`, unless it is empty.
    pub(crate) authorization: String,
    pub(crate) trouble: Option<Trouble>,
    bodies: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Trouble {
    Fail,
    Stall,
}

impl Registry {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = Arc::clone(&registry.state);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                std::thread::spawn(move || serve(&client, &state));
            }
        });
        registry
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Publishes a wheel whose module has `VERSION`, and gives its SHA-256.
    pub(crate) fn wheel(&self, name: &str, version: &str, requires: &[&str]) -> String {
        self.wheel_with(name, version, requires, &format!("{name}.py"))
    }

    pub(crate) fn wheel_with(
        &self,
        name: &str,
        version: &str,
        requires: &[&str],
        module: &str,
    ) -> String {
        let info = format!("{name}-{version}.dist-info");
        let mut metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        for requirement in requires {
            metadata += &format!("Requires-Dist: {requirement}\n");
        }
        let files = json!({
            module: format!("VERSION = '{version}'"),
            format!("{info}/METADATA"): metadata,
            format!("{info}/WHEEL"): "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            format!("{info}/RECORD"): "",
        });
        self.python_file(
            name,
            &format!("{name}-{version}-py3-none-any.whl"),
            pack("zip", &files),
        )
    }

    /// Publishes a file on a page of HTML, and gives its SHA-256.
    pub(crate) fn python_file(&self, name: &str, filename: &str, content: Vec<u8>) -> String {
        let hash = sha256(&content);
        let link = format!(
            "<a href=\"../../files/{filename}#sha256={hash}\" data-requires-python=\"&gt;=3\">x</a><br>"
        );
        let bodies = &mut self.state().bodies;
        bodies
            .entry(format!("/simple/{name}/"))
            .or_default()
            .extend(link.bytes());
        bodies.insert(format!("/files/{filename}"), content);
        hash
    }

    /// Publishes a Node package whose main file is `source`. Gives its entry for npm's lock.
    pub(crate) fn tarball(&self, manifest: &Value, source: &str) -> Value {
        let [name, version] = ["name", "version"].map(|key| manifest[key].as_str().unwrap());
        let files =
            json!({ "package/package.json": manifest.to_string(), "package/index.js": source });
        let content = pack("tar", &files);
        let integrity = format!(
            "sha512-{}",
            BASE64_STANDARD.encode(Sha512::digest(&content))
        );
        let path = format!(
            "/npm/{name}/-/{}-{version}.tgz",
            name.rsplit('/').next().unwrap()
        );
        let address = format!("{}{path}", self.origin);

        let bodies = &mut self.state().bodies;
        let body = bodies
            .entry(format!("/npm/{}", name.replace('/', "%2f")))
            .or_default();
        let mut page: Value = serde_json::from_slice(body).unwrap_or_default();
        page["dist-tags"]["latest"] = version.into();
        page["versions"][version] = manifest.clone();
        page["versions"][version]["dist"] = json!({ "tarball": address, "integrity": integrity });
        *body = page.to_string().into();
        bodies.insert(path, content);
        json!({ "version": version, "resolved": address, "integrity": integrity })
    }
}

/// Makes a `zip`, or a compressed `tar`, of texts by their paths.
pub(crate) fn pack(kind: &str, files: &Value) -> Vec<u8> {
    let mut python = Command::new("python3");
    let output = python
        .args(["-c", PACK, kind, &files.to_string()])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

fn serve(mut client: &TcpStream, state: &Mutex<State>) {
    let Some(request) = Request::read(&mut BufReader::new(client)) else {
        return;
    };
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());
    let (status, body) = match (state.trouble, state.bodies.get(&request.path)) {
        (Some(Trouble::Stall), _) => {
            drop(state);
            // This returns when the client gives up.
            let _ = client.read(&mut [0]);
            return;
        }
        (Some(Trouble::Fail), _) => (503, Vec::new()),
        _ if request.header("authorization") != state.authorization => (401, Vec::new()),
        (None, Some(body)) => (200, body.clone()),
        (None, None) => (404, Vec::new()),
    };
    let headers = Vec::new();
    Response {
        status,
        headers,
        body,
    }
    .send(client);
}
