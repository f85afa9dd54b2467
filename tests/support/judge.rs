//! Starts `judge.py`, the stand-in for a model's provider.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::succeed;

pub(crate) struct Judge {
    folder: TempDir,
    server: Child,
    port: String,
}

impl Judge {
    pub(crate) fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let script = folder.path().join("judge.py");
        std::fs::write(&script, include_str!("judge.py")).unwrap();
        let mut server = Command::new("python3")
            .arg(script)
            .arg("serve")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // The server prints its port once it listens.
        let stdout = BufReader::new(server.stdout.take().unwrap());
        let port = stdout.lines().next().unwrap().unwrap();
        Self {
            folder,
            server,
            port,
        }
    }

    pub(crate) fn url(&self, behaviour: &str) -> String {
        format!("http://127.0.0.1:{}/{behaviour}/v1", self.port)
    }

    /// Writes a program that acts as codex with this `behaviour`, and gives its path.
    pub(crate) fn command(&self, behaviour: &str) -> String {
        let python =
            succeed(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
        let path = self.folder.path().join(format!("codex-{behaviour}"));
        std::fs::write(&path, format!("#!{python}\n{}", include_str!("judge.py"))).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Gives the requests that the stand-in has had since the last call.
    pub(crate) fn seen(&self) -> Vec<Value> {
        let path = self.folder.path().join("seen.jsonl");
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        let _ = std::fs::remove_file(path);
        text.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        if self.server.kill().is_ok() {
            let _ = self.server.wait();
        }
    }
}
