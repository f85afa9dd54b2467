"""Makes the tree usable as if the project were installed: its modules, its metadata and its console scripts."""

from __future__ import annotations

import configparser
import glob
import os
import sys
import tempfile

from .job import Job

# The folder in which the host describes the project as a distribution.
_METADATA = ".holdout-metadata"
# The folder that holds the job's file. The other container cannot reach it.
PRIVATE_FOLDER = os.path.dirname(os.path.realpath(sys.argv[-1]))

_SCRIPT = """#!{python}
import importlib, operator, sys
sys.exit(operator.attrgetter({function!r})(importlib.import_module({module!r}))())
"""


def install(job: Job) -> None:
    first = _existing(job.tree, f"{job.tree}/src")
    last = _existing(f"{job.tree}/{_METADATA}")
    sys.path[:] = [*first, *(entry for entry in sys.path if entry not in first + last), *last]
    # A Python that a test starts has to find the project too.
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(":"))
    os.environ["PYTHONPATH"] = ":".join(dict.fromkeys([*first, *inherited, *last]))
    _write_scripts(first + last)


def use_shared_temporary_folder(job: Job) -> None:
    """Lets a test and the code find each other's temporary files."""
    folder = f"{job.shared}/tmp"
    os.makedirs(folder, exist_ok=True)
    os.environ["TMPDIR"] = tempfile.tempdir = folder


def private_folder(name: str) -> str:
    folder = os.path.join(PRIVATE_FOLDER, name)
    os.makedirs(folder, exist_ok=True)
    return folder


def open_private_file(name: str) -> int:
    """Gives the descriptor of a new, empty file."""
    return os.open(os.path.join(private_folder("files"), name), os.O_RDWR | os.O_CREAT | os.O_TRUNC)


def _existing(*folders: str) -> list[str]:
    return [folder for folder in folders if os.path.isdir(folder)]


def _write_scripts(roots: list[str]) -> None:
    entry_points = configparser.ConfigParser(delimiters=("=",), interpolation=None, strict=False)
    entry_points.optionxform = str  # type: ignore[assignment, method-assign]
    for root in roots:
        entry_points.read(glob.glob(f"{glob.escape(root)}/*-info/entry_points.txt"), encoding="utf-8")
    if not entry_points.has_section("console_scripts"):
        return
    folder = private_folder("bin")
    for name, target in entry_points.items("console_scripts"):
        module, _, function = target.partition("[")[0].partition(":")
        path = os.path.join(folder, os.path.basename(name))
        with open(path, "w", encoding="utf-8") as file:
            file.write(_SCRIPT.format(python=sys.executable, module=module.strip(), function=function.strip()))
        os.chmod(path, 0o755)
    os.environ["PATH"] = f"{folder}:{os.environ.get('PATH', os.defpath)}"
