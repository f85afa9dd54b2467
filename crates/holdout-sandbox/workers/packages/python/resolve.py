"""Chooses the file of each package that this Python needs, and the tools that build those which are source."""

from __future__ import annotations

import importlib.util
import json
import site
import sys
import sysconfig
from pathlib import Path
from typing import Any

import host


def choose(job: dict[str, Any]) -> dict[str, Any]:
    # These need pip, whose absence has a message of its own.
    import archives
    import index
    import locks

    walk = locks.Walk(job)
    walk.follow(locks.applicable(job["declared"]), must_be_locked=True)
    walk.follow(locks.applicable(job["requirements"]), must_be_locked=False)
    walk.follow(map(walk.yielding_to_project, locks.applicable(job["added"])), must_be_locked=False)
    locked = []
    for name, entry in sorted(walk.chosen.items()):
        filename = archives.best_file(it for it in entry["files"] if archives.is_of_version(it, entry["version"]))
        if filename is None:
            host.refuse("no_file", name)
        locked.append((name, entry["version"], filename))

    constraints = [f"{name}=={version}" for name, version, _ in locked]
    constraints += [f"{it.name}{it.specifier}" for it in locks.applicable(job["constraints"])]
    # A pin of the project's own name is meant for the published copy that a tool needs.
    own = (it for it in locks.applicable(job["requirements"] + job["added"]) if it.name in job["projects"])
    constraints += [f"{it.name}{it.specifier}" for it in own]
    resolved = [release for release in index.resolve(walk.unlocked, constraints) if release[0] not in walk.chosen]

    tools = set()
    for name, _, filename in locked + resolved:
        if not archives.is_wheel(filename):
            needed = archives.Archive(filename, host.download(name, filename)).build_requirements()
            tools.update(index.resolve(list(locks.applicable(needed)), [], takes_sources=False))
    folder = sysconfig.get_path("purelib", "posix_user", {"userbase": "/dependencies"})
    return {"locked": locked, "resolved": resolved, "tools": sorted(tools), "folder": folder}


def main() -> None:
    if importlib.util.find_spec("pip") is None:
        host.refuse("no_installer", "pip")
    if not site.ENABLE_USER_SITE:
        host.refuse("no_user_site", sys.executable)
    host.finish({"done": choose(json.loads(Path("job.json").read_bytes()))})


if __name__ == "__main__":
    main()
