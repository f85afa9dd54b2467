"""Keeps the container's own copy of the snapshot for `workspace: writable`, and restores it after each case."""

from __future__ import annotations

import os
import stat

from holdout_loader import WORKSPACE

SNAPSHOT = "/snapshot"

Stamps = dict[str, tuple[int, ...]]

# These stamps say how the copy looked when it was made. There are none if the workspace is read-only.
fresh_stamps: Stamps = {}


def empty(folder: str) -> None:
    """Removes all that is in a folder. It avoids shutil, whose import would take a sixth of the worker's start."""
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
            # The file gets an old time, so that even a write in the same tick of the clock as the copy changes it.
            os.utime(path, (0, 0))


def fill() -> None:
    copy(SNAPSHOT, WORKSPACE)
    fresh_stamps.clear()
    fresh_stamps.update(stamps())


def stamps(path: str = WORKSPACE) -> Stamps:
    """Returns, for each path at or below `path`, the metadata that a change to it would alter."""
    found = os.lstat(path)
    if not stat.S_ISDIR(found.st_mode):
        return {path: (found.st_mode, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)}
    result: Stamps = {path: (found.st_mode,)}
    for name in os.listdir(path):
        result.update(stamps(f"{path}/{name}"))
    return result


def is_changed() -> bool:
    return bool(fresh_stamps) and stamps() != fresh_stamps


def restore() -> None:
    if is_changed():
        empty(WORKSPACE)
        fill()
