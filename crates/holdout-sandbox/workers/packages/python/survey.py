"""Lists what an installation has that could run in the place of the project's own code."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from install import path_hook

# Python imports these by itself when it starts.
_START_UP_MODULES = ["sitecustomize", "usercustomize"]


def is_behind_link(path: Path) -> bool:
    """A link may lead into the tree, which is absent here."""
    return path.resolve() != path


def providers(module: Path) -> list[Path]:
    """Lists the folders and files that an import of `module` could load, whatever their endings."""
    siblings = module.parent.iterdir() if module.parent.is_dir() else ()
    return [path for path in siblings if path.name.partition(".")[0] == module.name]


def findings(packages: Path, job: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if is_behind_link(packages):
        yield "link", packages.name
    for module in [*job["modules"], *_START_UP_MODULES]:
        if providers(packages / module):
            yield f"module {module}", module
    # Other packages may add to a namespace. One that makes an ordinary package of it hides the tree's part.
    for namespace in job["namespaces"]:
        folder = packages / namespace
        is_plain_folder = (path.is_dir() and not is_behind_link(path) for path in providers(folder))
        if not all(is_plain_folder) or providers(folder / "__init__"):
            yield f"namespace {namespace}", namespace
    own_hook = path_hook(packages, job["installation"]["import_folders"])
    for hook in packages.glob("*.pth"):
        content = hook.read_bytes() if hook.is_file() else hook.name.encode()
        if content != own_hook:
            # Some hooks have their package's version in their name.
            yield f"hook {hashlib.sha256(content).hexdigest()}", hook.name


def main() -> None:
    job = json.loads(Path("job.json").read_bytes())
    (packages,) = job["folders"]
    print(json.dumps(dict(findings(Path(packages), job))))


if __name__ == "__main__":
    main()
