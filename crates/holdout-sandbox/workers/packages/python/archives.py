"""Chooses among a release's files, and reads what one says of itself. Nothing in it is run or unpacked."""

from __future__ import annotations

import functools
import importlib
import io
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterable
from importlib import metadata
from typing import Any

from pip._vendor.packaging import tags, utils

_MAX_MEMBER_BYTES = 8 << 20
_WHEEL_MEMBERS = r"[^/]+\.dist-info/METADATA"
_SOURCE_MEMBERS = r"[^/]+/(PKG-INFO|pyproject\.toml|([^/]+/)?[^/]+\.egg-info/requires\.txt)"
# A project that names no build tools gets these. Old versions of the first ask for the second as they run.
_USUAL_BUILD_TOOLS = ["setuptools", "wheel"]


@functools.cache
def _ranks_of_tags() -> dict[Any, int]:
    return {tag: rank for rank, tag in reversed(list(enumerate(tags.sys_tags())))}


def is_wheel(filename: str) -> bool:
    return filename.endswith(".whl")


def version_of(filename: str) -> str | None:
    """Gives `None` for a file that is neither a wheel nor a source archive."""
    parse = utils.parse_wheel_filename if is_wheel(filename) else utils.parse_sdist_filename
    try:
        return str(parse(filename)[1])
    except ValueError:
        return None


def is_of_version(filename: str, version: str) -> bool:
    own = version_of(filename)
    return own is not None and bool(utils.canonicalize_version(own) == utils.canonicalize_version(version))


def best_file(filenames: Iterable[str]) -> str | None:
    """Gives the wheel that suits this Python best, or else the source archive."""
    ranks = _ranks_of_tags()
    ranked = []
    for filename in filenames:
        if not is_wheel(filename):
            ranked.append((len(ranks), filename))
        elif version_of(filename) is not None:
            wheel_tags = utils.parse_wheel_filename(filename)[3]
            ranked += [(ranks[tag], filename) for tag in wheel_tags if tag in ranks]
    return min(ranked)[1] if ranked else None


def _read_members(filename: str, content: bytes) -> dict[str, str]:
    """Gives the texts that describe a package, by their own names."""
    wanted = re.compile(_WHEEL_MEMBERS if is_wheel(filename) else _SOURCE_MEMBERS).fullmatch
    found = {}
    if filename.endswith((".whl", ".zip")):
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            for name in filter(wanted, zipped.namelist()):
                found[name] = zipped.open(name).read(_MAX_MEMBER_BYTES)
    else:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            for member in archive:
                file = archive.extractfile(member) if member.isfile() and wanted(member.name) else None
                if file is not None:
                    found[member.name] = file.read(_MAX_MEMBER_BYTES)
    return {name.rpartition("/")[2]: data.decode("utf-8-sig", "replace") for name, data in found.items()}


class Archive(metadata.Distribution):
    """The published metadata of a wheel or of a source archive."""

    def __init__(self, filename: str, content: bytes) -> None:
        self._texts = _read_members(filename, content)

    def read_text(self, filename: str) -> str | None:
        return self._texts.get(filename)

    def locate_file(self, path: Any) -> Any:
        raise FileNotFoundError(path)

    def build_requirements(self) -> list[str]:
        toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
        settings = toml.loads(self._texts.get("pyproject.toml", "")).get("build-system", {})
        requirements: list[str] = settings.get("requires", _USUAL_BUILD_TOOLS)
        uses_setuptools = any(text.startswith("setuptools") for text in requirements)
        return [*requirements, "wheel"] if uses_setuptools else requirements
