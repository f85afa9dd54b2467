"""Lets pip resolve requirements, against an index on loopback that has nothing but metadata.

Each release is served as a wheel without any code. So pip builds nothing, and is never given an address to follow.
"""

from __future__ import annotations

import html
import io
import os
import socketserver
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pip._vendor.packaging.utils import canonicalize_name

import archives
import host

# A requirement that has an address gets this before its name. pip asks for such a package only if it needs it.
_FROM_ADDRESS = "holdout-from-address-"
_WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_PIP = "pip download --quiet --no-input --no-cache-dir --disable-pip-version-check --retries=0 --timeout=86400"

# A package's name, its version, and the name of its file.
Release = tuple[str, str, str]


def _without_address(requirement: str) -> str:
    start, _, rest = requirement.partition("@")
    if not rest or ";" in start:
        return requirement
    _, separator, marker = rest.partition(" ;") if " ;" in rest else rest.partition("; ")
    return f"{_FROM_ADDRESS}{start.partition('[')[0].strip()}{separator}{marker}"


def _metadata_wheel(name: str, version: str, filename: str) -> bytes:
    published = archives.Archive(filename, host.download(name, filename))
    fields = [("Metadata-Version", "2.1"), ("Name", name), ("Version", version)]
    for key in ("Requires-Python", "Provides-Extra"):
        fields += [(key, value) for value in published.metadata.get_all(key, ())]
    fields += [("Requires-Dist", _without_address(" ".join(text.split()))) for text in published.requires or ()]
    folder = f"{name.replace('-', '_')}-{version}.dist-info"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr(f"{folder}/METADATA", "".join(f"{key}: {' '.join(value.split())}\n" for key, value in fields))
        wheel.writestr(f"{folder}/WHEEL", _WHEEL)
    return content.getvalue()


class Index:
    def __init__(self, *, takes_sources: bool) -> None:
        self._takes_sources = takes_sources
        # The real release behind each wheel that a page has named.
        self.releases: dict[str, Release] = {}
        # The last package that pip has asked about.
        self.latest = ""

    def get(self, path: str) -> bytes:
        kind, _, name = unquote(path).strip("/").partition("/")
        if kind == "simple":
            return self._page(canonicalize_name(name)).encode()
        release = self.releases[name]
        try:
            return _metadata_wheel(*release)
        except Exception as error:
            host.refuse("unreadable", release[2], repr(error))

    def _page(self, name: str) -> str:
        if name.startswith(_FROM_ADDRESS):
            host.refuse("address", name.removeprefix(_FROM_ADDRESS))
        self.latest = name
        by_version: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for file in host.page(name):
            version = archives.version_of(file["filename"])
            if version is not None and (self._takes_sources or archives.is_wheel(file["filename"])):
                by_version[version][file["filename"]] = file
        links = (self._link(name, version, files) for version, files in by_version.items())
        return f"<!DOCTYPE html>{''.join(links)}"

    def _link(self, name: str, version: str, files: dict[str, Any]) -> str:
        pinned = [filename for filename, file in files.items() if file["is_pinned"]]
        filename = archives.best_file(pinned) or archives.best_file(files)
        if filename is None:
            return ""
        wheel = f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
        self.releases[wheel] = (name, version, filename)
        pythons = html.escape(files[filename]["requires_python"] or "")
        yanked = ' data-yanked=""' if files[filename]["is_yanked"] else ""
        return f'<a href="/files/{quote(wheel)}" data-requires-python="{pythons}"{yanked}>{wheel}</a>'


def _serve(index: Index) -> int:
    """Gives the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = index.get(self.path)
            self.send_response_only(200)
            self.send_header("Content-Type", "text/html" if self.path.startswith("/simple/") else "application/zip")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return int(server.server_address[1])


def resolve(requirements: list[Any], constraints: list[str], *, takes_sources: bool = True) -> list[Release]:
    if not requirements:
        return []
    index = Index(takes_sources=takes_sources)
    folder = Path(tempfile.mkdtemp())
    (folder / "wanted").write_text("\n".join(map(str, requirements)), "utf-8")
    (folder / "allowed").write_text("\n".join(constraints), "utf-8")
    options = [f"--index-url=http://127.0.0.1:{_serve(index)}/simple", "-r", "wanted", "-c", "allowed", "--dest=chosen"]
    # The image's own settings could name another index.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    variables |= {"PIP_CONFIG_FILE": os.devnull, "no_proxy": "*"}
    command = [sys.executable, "-m", *_PIP.split(), *options]
    pip = subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    if pip.returncode != 0:
        host.refuse("unresolved", index.latest, (pip.stdout + pip.stderr).decode("utf-8", "replace"))
    return sorted(index.releases[wheel.name] for wheel in (folder / "chosen").iterdir())
