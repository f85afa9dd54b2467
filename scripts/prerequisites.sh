# shellcheck shell=bash
# Sourced by the quick start and the tests. `check_prerequisites` names all that is missing, and then exits.

# Asks the engine itself, as the docker command may be absent or point elsewhere.
engine_answers() {
  if ! python3 -c '' 2>/dev/null; then
    [[ $1 == tcp://* || (-S ${1#unix://} && -w ${1#unix://}) ]]
    return
  fi
  python3 - "$1" 2>/dev/null <<'PYTHON'
import socket, sys, urllib.parse

url = urllib.parse.urlsplit(sys.argv[1])
socket.setdefaulttimeout(10)
if url.scheme == "unix":
    engine = socket.socket(socket.AF_UNIX)
    engine.connect(url.path)
else:
    engine = socket.create_connection((url.hostname, url.port))
engine.sendall(b"GET /_ping HTTP/1.0\r\n\r\n")
sys.exit(engine.makefile("rb").readline().split()[1] != b"200")
PYTHON
}

check_prerequisites() {
  local engine=${HOLDOUT_ENGINE:-unix:///var/run/docker.sock} missing=()
  cargo --version >/dev/null 2>&1 ||
    missing+=("Rust: cargo does not run. Install it with rustup.")
  engine_answers "$engine" ||
    missing+=("A Docker engine: none answers at $engine. Start one that this user may use, or set HOLDOUT_ENGINE.")
  node -e 'process.exit(parseInt(process.versions.node) >= 18 ? 0 : 1)' 2>/dev/null ||
    missing+=("Node: there is no node of version 18 or later on the PATH.")
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null ||
    missing+=("Python: there is no python3 of version 3.9 or later on the PATH.")
  git --version >/dev/null 2>&1 ||
    missing+=("git: it is not on the PATH.")
  cc --version >/dev/null 2>&1 ||
    missing+=("A C compiler, which Rust links with: there is no cc on the PATH. Install gcc or clang.")
  if ((${#missing[@]} > 0)); then
    echo "This machine is missing:" >&2
    printf '  - %s\n' "${missing[@]}" >&2
    exit 1
  fi
}
