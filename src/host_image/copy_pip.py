"""Copies this Python's pip into a folder, and compiles it.

The arguments are that folder, and the path that it will have in the image.
"""

import compileall
import importlib.util
import py_compile
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path


def copy_pip(folder: Path) -> None:
    """A virtual environment may have no pip. The standard library then has the wheel that would install one."""
    installed = importlib.util.find_spec("pip")
    if installed is not None and installed.origin is not None:
        shutil.copytree(Path(installed.origin).parent, folder / "pip", ignore=shutil.ignore_patterns("__pycache__"))
        return
    wheel = next(Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"), None)
    if wheel is None:
        sys.exit("it has no pip")
    zipfile.ZipFile(wheel).extractall(folder)


def main() -> None:
    folder, path_in_image = sys.argv[1:]
    copy_pip(Path(folder))
    # The image's root is read-only, so without bytecode every container would compile pip again.
    sys.pycache_prefix = None
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(folder, ddir=path_in_image, quiet=2, optimize=0, invalidation_mode=unchecked)


main()
