"""Fetches source archives, which carry a library's own tests, and lays what those need over an image."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from suites import ROOT

TOOLS = ROOT / "target" / "tools"
APT = TOOLS / "apt-sources"
APT_SETTINGS = """\
Dir::State::Lists "{folder}/lists";
Dir::Cache "{folder}/cache";
Dir::Etc::SourceList "{folder}/sources.list";
Dir::Etc::SourceParts "{folder}/parts";
APT::Sandbox::User "{user}";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """Returns a folder of target/tools, and has `fill` make it first if it is missing.

    The folder is moved into place whole, so that an interrupted run leaves no half of it.
    """
    folder = TOOLS / name
    if not folder.exists():
        TOOLS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
            new = Path(scratch, "root")
            new.mkdir()
            fill(new)
            new.rename(folder)
    return folder


def unpacked(name: str, download: Sequence[str], pattern: str) -> Path:
    """Runs the command in an empty folder, and unpacks the one archive that matches."""

    def fill(folder: Path) -> None:
        subprocess.run(download, cwd=folder.parent, stdout=sys.stderr, check=True)
        (archive,) = folder.parent.glob(pattern)
        subprocess.run(["tar", "-xf", archive, "-C", folder, "--strip-components=1", "--no-same-owner"], check=True)

    return cached(f"{name}-source", fill)


def pypi_source(name: str, version: str) -> Path:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
    return unpacked(f"{name}-{version}", [*pip, f"--no-binary={name}", f"{name}=={version}"], "*.tar.gz")


def debian_source(package: str) -> Path:
    """Unpacks a Debian package's upstream archive, without Debian's patches."""
    return unpacked(package, [*apt("get"), "source", "--download-only", "--tar-only", package], "*.orig.tar.*")


def debian_modules(*packages: str) -> Path:
    """Makes a root folder with the packages and their Node dependencies, placed where code anywhere can load them."""

    def fill(folder: Path) -> None:
        depends = subprocess.check_output([*apt("cache"), "depends", "--recurse", "--important", *packages], text=True)
        names = {*packages, *re.findall(r"^(?:node|libjs)-\S+$", depends, re.MULTILINE)}
        subprocess.run([*apt("get"), "download", *sorted(names)], cwd=folder.parent, check=True)
        for archive in folder.parent.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", archive, folder], check=True)
        (folder / "node_modules").symlink_to("usr/share/nodejs")

    return cached("+".join([*packages, "dependencies"]), fill)


def apt(program: str) -> list[str]:
    """Returns the start of an apt command that knows Debian's source packages. It needs no root."""
    if not (APT / "is-updated").exists():
        set_up_apt()
    return [f"apt-{program}", "-qq", f"-c={APT}/apt.conf"]


def set_up_apt() -> None:
    """Makes private apt settings and package lists, which add the source packages of this system's Debian mirrors."""
    for name in ("lists/partial", "cache", "parts"):
        (APT / name).mkdir(parents=True, exist_ok=True)
    # This query lists the system's own mirrors, and works without package lists.
    query = ["apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI) $(RELEASE) $(COMPONENT)"]
    entries = set(subprocess.check_output([*query, "Identifier: Packages"], text=True).splitlines())
    found = re.search(r"^VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text("utf-8"), re.MULTILINE)
    mirrors = sorted(entry for entry in entries if found and entry.split()[1:] == [found[1], "main"])
    if not mirrors:
        sys.exit("Cannot fetch Debian's source packages: apt has no Debian mirror here.")
    (APT / "sources.list").write_text("".join(f"deb {one}\ndeb-src {one}\n" for one in mirrors), "utf-8")
    user = subprocess.check_output(["id", "-un"], text=True).strip()
    (APT / "apt.conf").write_text(APT_SETTINGS.format(folder=APT, user=user), "utf-8")
    subprocess.run(["apt-get", "-qq", f"-c={APT}/apt.conf", "update", "--error-on=any"], check=True)
    (APT / "is-updated").touch()


def extend_image(name: str, base: str, folder: Path, place: str = "/") -> str:
    """Adds the folder's files to the base image at `place`, and returns the new image's pinned reference.

    The new image stands in for one from a registry.
    """
    docker = ["docker", "--host", os.environ.get("HOLDOUT_ENGINE", "unix:///var/run/docker.sock")]
    base = base.partition("@")[2]
    reproducible = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner", "--mode=u=rwX,go=rX"]
    move_to_place = f"--transform=s|^\\.|.{place}|S"
    layer = subprocess.check_output(["tar", "-C", folder, *reproducible, move_to_place, "-cf", "-", "."])
    # The tag is the digest of the inputs, which makes the engine the cache.
    tag = f"{name}:{hashlib.sha256(base.encode() + layer).hexdigest()[:32]}"
    inspect = [*docker, "image", "inspect", f"--format={name}@{{{{.Id}}}}", tag]
    if subprocess.run(inspect, capture_output=True).returncode != 0:
        container = subprocess.check_output([*docker, "create", "--network=none", base], text=True).strip()
        try:
            subprocess.run([*docker, "cp", "-", f"{container}:/"], input=layer, check=True)
            subprocess.check_output([*docker, "commit", container, tag])
        finally:
            subprocess.check_output([*docker, "rm", container])
    return subprocess.check_output(inspect, text=True).strip()
