"""Prints, as JSON, the files that this Python needs, without its installed packages, and bytecode for them.

The image's root is read-only, so without bytecode every container would compile the standard library again. The host's
own bytecode depends on file times and on what has been run, so it is compiled anew.
"""

import base64
import importlib.util
import json
import marshal
import os
import sys
import sysconfig
import warnings

LEFT_OUT = {"__pycache__", "dist-packages", "ensurepip", "idlelib", "lib2to3", "site-packages", "test", "tkinter"}
# These flags in a bytecode file's header make Python use the file without checking it against its source.
UNCHECKED_HASH = b"\x01\0\0\0"


def library_files() -> list[str]:
    """Returns the sorted paths of the standard library's files and of the time zone data."""
    found = standard_library() | time_zones()
    return sorted(filter(os.path.isfile, found))


def standard_library() -> set[str]:
    # The base prefixes lead out of a virtual environment, to the Python that it was made from.
    bases = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    roots = {os.path.realpath(sysconfig.get_path(name, vars=bases)) for name in ("stdlib", "platstdlib")}
    found = set()
    for root in roots:
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name not in LEFT_OUT and not name.startswith("config-")]
            found |= {os.path.join(folder, name) for name in names if not name.startswith(("_tkinter", "sitecustom"))}
    return found


def time_zones() -> set[str]:
    found = set()
    for folder, folders, names in os.walk("/usr/share/zoneinfo"):
        folders[:] = [name for name in folders if name not in ("posix", "right")]
        found |= {os.path.join(folder, name) for name in names if name != "localtime"}
    return found


def bytecode(path: str) -> tuple[str, str]:
    """Compiles a source file. Returns the path where Python looks for its bytecode, and the bytecode in base64."""
    with open(path, "rb") as file:
        source = file.read()
    code = marshal.dumps(compile(source, path, "exec", dont_inherit=True, optimize=0))
    content = importlib.util.MAGIC_NUMBER + UNCHECKED_HASH + importlib.util.source_hash(source) + code
    return importlib.util.cache_from_source(path, optimization=""), base64.b64encode(content).decode()


def main() -> None:
    warnings.simplefilter("ignore")
    sys.pycache_prefix = None
    files = library_files()
    compiled = [bytecode(path) for path in files if path.endswith(".py")]
    executable = getattr(sys, "_base_executable", sys.executable)
    json.dump({"executable": executable, "files": files, "bytecode": compiled}, sys.stdout)


main()
