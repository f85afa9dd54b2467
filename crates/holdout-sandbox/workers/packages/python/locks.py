"""Follows requirements through the project's own packages and through its lock, for this Python."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from pip._vendor.packaging.markers import Marker
from pip._vendor.packaging.requirements import InvalidRequirement, Requirement
from pip._vendor.packaging.specifiers import SpecifierSet
from pip._vendor.packaging.utils import canonicalize_name

import host

# A project of the tree, or an entry of the lock. `src/packages/python/list.rs` defines the fields.
Package = dict[str, Any]
# The tests' tools, and what they load. If one needs the project, it gets a published copy that no candidate can change.
_TOOLS = ("freezegun", "hypothesis", "pytest", "python-dateutil")


def applicable(texts: Iterable[str], extra: str = "") -> Iterator[Any]:
    """Parses requirements, and gives those whose marker holds here, without it."""
    for text in texts:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            host.refuse("invalid", text.partition("@")[0])
        if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
            if requirement.url:
                host.refuse("address", requirement.name)
            requirement.marker = None
            requirement.name = canonicalize_name(requirement.name)
            yield requirement


class Walk:
    def __init__(self, job: dict[str, Any]) -> None:
        self._projects: dict[str, Package] = job["projects"]
        self._locked: list[Package] = job["locked"]
        self._overridden: list[str] = job["overridden"]
        self._has_lock = job["lock"] is not None
        self._followed: set[tuple[int, str]] = set()
        # The entries of the lock that are needed, by their names.
        self.chosen: dict[str, Package] = {}
        # The requirements that are left for pip.
        self.unlocked: list[Any] = []

    def follow(self, requirements: Iterable[Any], *, must_be_locked: bool) -> None:
        """Follows requirements that the project itself, or the plan, has written."""
        for requirement in requirements:
            project = self._projects.get(requirement.name)
            if project is not None:
                self.follow(self._requirements_of(project, requirement), must_be_locked=True)
                continue
            entries = self._entries(requirement.name)
            if requirement.name not in self._overridden:
                entries = [entry for entry in entries if _fits(entry, requirement)]
            if entries:
                self._take(entries[0], requirement)
            elif must_be_locked and self._has_lock:
                host.refuse("not_locked", str(requirement))
            else:
                self.unlocked.append(requirement)

    def yielding_to_project(self, requirement: Any) -> Any:
        """Drops the range of a requirement of the plan's, if the project has a version or a range of its own."""
        is_ranged = any(it.name == requirement.name and it.specifier for it in self.unlocked)
        if requirement.name in self.chosen or is_ranged:
            requirement.specifier = SpecifierSet()
        return requirement

    def _take(self, first: Package, first_requirement: Any) -> None:
        waiting = [(first, first_requirement)]
        while waiting:
            entry, requirement = waiting.pop()
            self.chosen[entry["name"]] = entry
            for needed in self._requirements_of(entry, requirement):
                # Whatever made the lock has checked these ranges, so they only tell two versions apart.
                entries = sorted(self._entries(needed.name), key=lambda it: not _fits(it, needed))
                if entries:
                    waiting.append((entries[0], needed))
                elif needed.name in self._projects and entry["name"] in _TOOLS:
                    self.unlocked.append(needed)
                elif needed.name in self._projects:
                    self.follow([needed], must_be_locked=True)
                else:
                    host.refuse("not_locked", str(needed))

    def _entries(self, name: str) -> list[Package]:
        """Lists the locked versions of a package. Those that are meant for this Python come first."""
        if name in self.chosen:
            return [self.chosen[name]]
        entries = [entry for entry in self._locked if entry["name"] == name]
        return sorted(entries, key=lambda entry: not _is_meant_for_here(entry)) if len(entries) > 1 else entries

    def _requirements_of(self, package: Package, requirement: Any) -> Iterator[Any]:
        """Gives what a package and the wanted extras need, unless they were followed before."""
        if package["is_from_address"]:
            host.refuse("address", package["name"])
        for extra in ["", *sorted(map(canonicalize_name, requirement.extras))]:
            if (id(package), extra) not in self._followed:
                self._followed.add((id(package), extra))
                yield from applicable(package["extras"].get(extra, ()) if extra else package["requires"], extra)


def _fits(entry: Package, requirement: Any) -> bool:
    return bool(entry["is_from_address"] or requirement.specifier.contains(entry["version"], prereleases=True))


def _is_meant_for_here(entry: Package) -> bool:
    return any(Marker(marker).evaluate({"extra": ""}) for marker in entry["markers"])
