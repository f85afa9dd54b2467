"""For `workspace: writable`: the container's own copy of the snapshot, which is made as good as new after a case."""

from __future__ import annotations

import os
import stat

from holdout_loader import WORKSPACE

SNAPSHOT = "/snapshot"

Stamps = dict[str, tuple[int, ...]]

# How the copy looked when it was made. It is empty where the workspace is read-only.
fresh: Stamps = {}


def empty(folder: str) -> None:
    """Importing shutil would take a sixth of the worker's start."""
    for name in os.listdir(folder):
        remove(f"{folder}/{name}")


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except IsADirectoryError:
        empty(path)
        os.rmdir(path)


def copy(source: str, target: str) -> None:
    for entry in os.scandir(source):
        path = f"{target}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry), path)
        elif entry.is_dir():
            os.mkdir(path)
            copy(entry.path, path)
        else:
            with open(entry, "rb") as original, open(path, "wb") as duplicate:
                while chunk := original.read(1 << 20):
                    duplicate.write(chunk)
            os.chmod(path, entry.stat().st_mode)
            # A write in the same tick of the clock as the copy would not change a recent time.
            os.utime(path, (0, 0))


def fill() -> None:
    copy(SNAPSHOT, WORKSPACE)
    fresh.clear()
    fresh.update(stamps())


def stamps(path: str = WORKSPACE) -> Stamps:
    """What would change with each file, by its path."""
    found = os.lstat(path)
    if not stat.S_ISDIR(found.st_mode):
        return {path: (found.st_mode, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)}
    result: Stamps = {path: (found.st_mode,)}
    for name in os.listdir(path):
        result.update(stamps(f"{path}/{name}"))
    return result


def is_changed() -> bool:
    return bool(fresh) and stamps() != fresh


def restore() -> None:
    if is_changed():
        empty(WORKSPACE)
        fill()
