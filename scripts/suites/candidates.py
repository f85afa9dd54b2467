"""Makes git repositories of the implementations under test, which are fetched into target/tools."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from suites import ROOT

MARKDOWN_IT_WRAPPER = """\
const markdownIt = require("./markdown-it");
exports.render = (text) => markdownIt("commonmark").render(text);
"""


@dataclass(frozen=True)
class Candidate:
    runtime: str
    module: str
    export: str
    repository: Path


def markdown_it(scratch: Path) -> Candidate:
    files = {"render.cjs": MARKDOWN_IT_WRAPPER}
    return Candidate("node", "render.cjs", "render", repository(scratch, debian("node-markdown-it"), files))


def marked(scratch: Path) -> Candidate:
    return Candidate("node", "lib/marked.esm.js", "marked", repository(scratch, debian("node-marked") / "marked"))


def mustache(scratch: Path) -> Candidate:
    # A node-json-rpc-v1 plan can name only a .cjs file.
    files = {"index.cjs": 'module.exports = require("./mustache.js");\n'}
    return Candidate("node", "index.cjs", "render", repository(scratch, debian("node-mustache") / "mustache", files))


def commonmark(scratch: Path) -> Candidate:
    return Candidate("python", "commonmark", "commonmark", repository(scratch, pypi("commonmark==0.9.2")))


def jsonpatch(scratch: Path, version: str, jsonpointer: str) -> Candidate:
    tree = pypi(f"jsonpatch=={version}", f"jsonpointer=={jsonpointer}")
    return Candidate("python", "jsonpatch", "apply_patch", repository(scratch, tree))


def debian(package: str) -> Path:
    """Unpacks a Debian package, and returns the folder of its Node modules."""
    folder = subprocess.check_output([ROOT / "scripts" / "unpack-deb", package], text=True)
    return Path(folder.strip()) / "usr" / "share" / "nodejs"


def pypi(*requirements: str) -> Path:
    """Installs wheels without their dependencies into a cached folder, and returns that folder."""
    folder = ROOT / "target" / "tools" / "+".join(requirements).replace("==", "-")
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        # The folder is moved into place whole, so that an interrupted run leaves no half of a package.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
            options = ["--no-deps", "--only-binary=:all:", "--target", f"{scratch}/root"]
            env = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore"}
            subprocess.run([*pip, *options, *requirements], env=env, check=True)
            os.rename(f"{scratch}/root", folder)
    return folder


def repository(scratch: Path, tree: Path | None = None, files: dict[str, str] | None = None) -> Path:
    """Commits a copy of the tree, with the files added."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if tree is not None:
        # A checkout would bring its own history, in which there is nothing left to commit.
        shutil.copytree(tree, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
    for name, text in (files or {}).items():
        (folder / name).write_text(text, encoding="utf-8")
    # The user's own git settings, such as hooks and signing, have no place here.
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-c", "user.name=Suites", "-c", "user.email=suites@example.com"]
    for command in (["init", "--quiet"], ["add", "--force", "."], ["commit", "--quiet", "--message=Add the candidate"]):
        subprocess.run([*git, *command], cwd=folder, env=env, check=True)
    return folder
