"""Installs the downloaded packages into the volume, with no index but the downloaded build tools."""

from __future__ import annotations

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

# A build can need more room than /tmp has.
SCRATCH = Path(site.getuserbase(), ".scratch")
PIP = """pip install --quiet --user --no-index --no-deps --ignore-installed --no-input --no-cache-dir --use-pep517
    --disable-pip-version-check --no-warn-script-location --find-links=tools"""


def install(files: list[Path]) -> None:
    SCRATCH.mkdir()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_BREAK_SYSTEM_PACKAGES": "1", "TMPDIR": str(SCRATCH)}
    code = subprocess.call([sys.executable, "-m", *PIP.split(), *map(str, files)], env=variables)
    if code != 0:
        sys.exit(code)
    shutil.rmtree(SCRATCH, ignore_errors=True)


def path_hook(packages: Path, folders: list[str]) -> bytes:
    """Puts the tree's folders before the packages, so that no published copy of a member is tested in its place.

    A plain line would not do, because Python skips a folder that is not there yet when it starts.
    """
    return f"import sys; at = sys.path.index({str(packages)!a}); sys.path[at:at] = {folders!a}\n".encode()


def add_to_path(folders: list[str]) -> None:
    packages = Path(site.getusersitepackages())
    packages.mkdir(parents=True, exist_ok=True)
    (packages / "holdout-workspace.pth").write_bytes(path_hook(packages, folders))


def main() -> None:
    job = json.loads(Path("job.json").read_bytes())
    files = sorted(Path("packages").glob("*"))
    if files:
        install(files)
    if job["import_folders"]:
        add_to_path(job["import_folders"])


if __name__ == "__main__":
    main()
