"""Makes the import of a module under test give a stand-in for the module in the code's container."""

from __future__ import annotations

import builtins
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from os.path import realpath
from typing import Any, Callable

from ..bridge import link
from ..bridge.libraries import Replacement
from ..bridge.proxies import ModuleProxy, is_proxy
from ..guard.names import is_runners_name
from .peer import TestPeer
from .tool_copies import ToolCopies

__tracebackhide__ = __unittest = True

# These keep the current request in variables of their own, which the tests and the code have to share.
_FRAMEWORKS = ("flask", "quart", "werkzeug")


def public_members(module: Any, operation: str) -> dict[str, Any]:
    """Gives those of a module's members that trusted code has too. A new one could hide `len`, or a test's helper."""
    ledger = link.peer.guard.ledger
    names = [name for name in link.peer.request(operation, module) if type(name) is str and not is_runners_name(name)]
    return {name: getattr(module, name) for name in names if ledger.allows("member", name, in_any_test=True)}


def note_removed_modules(loaded: dict[str, Any]) -> None:
    """Tells the code's side of each module that a test has taken out of `sys.modules`, or has put back."""
    for name, known in list(loaded.items()):
        module = sys.modules.get(name)
        if module is not known and (module is None or is_proxy(module)):
            loaded[name] = module
            link.peer.queued_notes.append(("loaded", name, module))


class ProxyLoader(SourceFileLoader):
    """The base class lets `importlib.resources` and `pkgutil` find the package's files."""

    def __init__(self, name: str, path: str, loaded: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._loaded = loaded
        self._is_new = False

    def create_module(self, spec: ModuleSpec) -> Any:
        note_removed_modules(self._loaded)
        module = link.peer.request("import", spec.name)
        if not is_proxy(module):
            raise ImportError(f"the code gave something other than a module for {spec.name}", name=spec.name)
        self._loaded[spec.name] = module
        self._is_new = True
        return module

    def exec_module(self, module: types.ModuleType) -> None:
        if not self._is_new:
            link.peer.request("reload", module)
        self._is_new = False

    def get_data(self, path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()


class Importer:
    """The first finder of `sys.meta_path`. It claims the modules whose files are under test."""

    def __init__(self, peer: TestPeer) -> None:
        self._peer = peer
        self.loaded: dict[str, Any] = {}
        self._after_import: dict[str, list[Callable[[Any], None]]] = {}
        self._plain_import = builtins.__import__
        self._copies = ToolCopies(peer.job)

    def install(self) -> None:
        self._copies.set_loaded_aside()
        self.move_to_front()
        sys.meta_path.append(types.SimpleNamespace(find_spec=self._find_missing))
        builtins.__import__ = Replacement(self._plain_import, self._import)

    def move_to_front(self) -> None:
        """pytest puts its own finder first, which would run a file of the code's whose name looks like a test's."""
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def after_import(self, name: str, action: Callable[[Any], None]) -> None:
        """Has something done to a library, if and when it is imported."""
        self._after_import.setdefault(name, []).append(action)
        self._run_due_actions()

    def find_spec(self, name: str, path: Sequence[str] | None, _target: Any = None) -> ModuleSpec | None:
        if self._copies.is_importing:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return None
        job = self._peer.job
        origin = realpath(spec.origin)
        package = name.partition(".")[0]
        is_framework = (package in _FRAMEWORKS or package.startswith("flask_")) and not job.is_in_tree(origin)
        if origin in job.code_files or job.is_shared(origin) or is_framework:
            return self._spec(name, spec.origin, spec.submodule_search_locations)
        return None

    def _find_missing(self, name: str, _path: Any, _target: Any = None) -> ModuleSpec | None:
        """Finds a module that only the code's container has, such as one that `build` made."""
        if self._copies.is_importing:
            return None
        ledger = self._peer.guard.ledger
        is_in_package = is_proxy(sys.modules.get(name.rpartition(".")[0]))
        # Otherwise the candidate could supply any optional module that the runner or a test tries to import.
        if not (is_in_package or ledger.is_learning or ledger.allows("module", name, in_any_test=True)):
            return None
        found = self._peer.request("find_module", name)
        if found is None:
            return None
        ledger.grant("module", name, in_any_test=True)
        origin, is_package = found
        return self._spec(name, str(origin), [] if is_package else None)

    def _spec(self, name: str, origin: str, locations: list[str] | None) -> ModuleSpec:
        spec = ModuleSpec(name, ProxyLoader(name, origin, self.loaded), origin=origin)
        spec.submodule_search_locations = locations
        spec.has_location = True
        return spec

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if self._copies.is_for_tool(name, globals, level):
            with self._copies.in_place():
                module = self._plain_import(name, globals, locals, fromlist, level)
        else:
            module = self._plain_import(name, globals, locals, fromlist, level)
        self._run_due_actions()
        # Only the statement passes a tuple. A caller that passes `["*"]`, as `doctest` does, wants the module itself.
        if type(module) is ModuleProxy and fromlist == ("*",):
            members = public_members(module, "star_names")
            return types.SimpleNamespace(__all__=list(members), **members)
        return module

    def _run_due_actions(self) -> None:
        for name in [name for name in self._after_import if name in sys.modules]:
            module = sys.modules[name]
            if not is_proxy(module) and not getattr(getattr(module, "__spec__", None), "_initializing", False):
                for action in self._after_import.pop(name, []):
                    action(module)
