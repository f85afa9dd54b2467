"""Copies installed packages, with those that they depend on, into a folder, and compiles them.

The arguments are that folder, the path that it will have in the image, and the requirements. The names of the
requirements that are not installed are printed as JSON. Versions are not compared.
"""

from __future__ import annotations

import compileall
import importlib
import json
import py_compile
import re
import shutil
import sys
from importlib import metadata
from pathlib import Path


def applies(requirement: str, extras: set[str]) -> bool:
    """Tells whether a requirement's marker holds for this Python, given the extras that were asked for."""
    marker = requirement.partition(";")[2].strip()
    if not marker:
        return True
    for name in ("packaging.markers", "pip._vendor.packaging.markers"):
        try:
            parsed = importlib.import_module(name).Marker(marker)
        except (ImportError, ValueError):
            continue
        return any(parsed.evaluate({"extra": extra}) for extra in {"", *extras})
    return "extra" not in marker


def installed(name: str) -> metadata.Distribution | None:
    """Finds a package. An editable one counts as missing, because its files lie in some checkout."""
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return None
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    return None if origin.get("dir_info", {}).get("editable") else distribution


def files_of(distribution: metadata.Distribution) -> list[Path]:
    """Lists a package's files, relative to the folder that it is installed in."""
    if distribution.read_text("RECORD"):
        return [Path(file) for file in distribution.files or ()]
    # A system's package manager removes the list of files, so they are found by their names.
    root = Path(str(distribution.locate_file("")))
    name = re.sub(r"[-_.]+", "?", distribution.metadata["Name"])
    modules = (distribution.read_text("top_level.txt") or name.lower()).split()
    patterns = [f"{name}-*-info/*", f"{name.lower()}-*-info/*"]
    for module in modules:
        patterns += [f"{module}/**/*", f"{module}.*"]
    return [path.relative_to(root) for pattern in patterns for path in root.glob(pattern)]


def copy(distribution: metadata.Distribution, folder: Path) -> None:
    for file in files_of(distribution):
        source = Path(str(distribution.locate_file(file)))
        # A package's scripts lie outside its folder, and name this machine's interpreter.
        is_inside = not file.is_absolute() and ".." not in file.parts
        if is_inside and "__pycache__" not in file.parts and source.is_file():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, folder / file)


def copy_all(requirements: list[str], folder: Path) -> set[str]:
    """Returns the names of the packages that are missing."""
    waiting = [requirement for requirement in requirements if applies(requirement, set())]
    seen = set()
    missing = set()
    while waiting:
        found = re.match(r"([\w.-]+)\s*(?:\[(.*?)\])?", waiting.pop())
        if found is None or found[0] in seen:
            continue
        seen.add(found[0])
        distribution = installed(found[1])
        if distribution is None:
            missing.add(found[1].lower())
            continue
        copy(distribution, folder)
        extras = set(re.findall(r"[\w.-]+", found[2] or ""))
        waiting += [needed for needed in distribution.requires or () if applies(needed, extras)]
    return missing


def main() -> None:
    folder, path_in_image, *requirements = sys.argv[1:]
    missing = copy_all(requirements, Path(folder))
    # The image's root is read-only, so without bytecode every container would compile the packages again.
    sys.pycache_prefix = None
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(folder, ddir=path_in_image, quiet=2, optimize=0, invalidation_mode=unchecked)
    json.dump(sorted(missing), sys.stdout)


main()
