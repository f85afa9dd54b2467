"""Decides which parts of one instance belong in its form."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import holdout_classes as classes
import holdout_contents as contents
from holdout_helpers import Helper, Search
from holdout_scalars import NoForm, key_of, tag

# An error's message is for people, and may change.
MESSAGE_NAMES = ("args", "message", "msg")


class Parts:
    """What there is to write of one instance."""

    def __init__(
        self, value: Any, info: classes.ClassInfo, held: contents.Contents | None, as_helper: Helper | None
    ) -> None:
        self.value = value
        self.info = info
        self.held = held
        self.stored = info.attributes(value)
        by_owner = as_helper.private_names if as_helper else set()
        self.compared_by_owner = [name for name in self.stored if name in by_owner]
        self.is_error = isinstance(value, BaseException)
        is_private = [not classes.is_public(name) for name in self.stored]
        # An instance's own value takes the place of a constant, but a cached property stays a property.
        computed = {name for name, member in info.properties.items() if type(member) not in classes.CONSTANT_TYPES}
        self.fields = {
            name: item for name, item in self.stored.items() if classes.is_public(name) and name not in computed
        }
        self.properties = set(info.properties) - set(self.fields)
        self.views: dict[str, Callable[[Any], Any]] = {}
        if held is None and not self.is_error:
            # A class that is defined in a function can keep state in its closure.
            is_local = "<locals>" in info.kind.__qualname__ and not self.stored and has_closure(info)
            self.is_opaque = any(is_private) or info.has_native_state or is_local
            self.views = dict(info.text_views())
            if self.is_opaque:
                self.views.update(info.number_views())
                self.views.update(self.items_view())
            return
        # A written expectation needs only the contents or the class, so an attribute with no form must not stop it.
        self.properties = (self.properties | set(self.fields)) - info.library_properties
        self.fields = {}
        if self.is_error:
            self.is_opaque = True
            self.properties -= set(MESSAGE_NAMES)
            self.properties |= {
                name for name in ("errno", "filename", "code", "exceptions") if is_native_field(value, name)
            }
        else:
            hides_items = info.overrides("items", "__iter__", "__getitem__")
            self.is_opaque = (any(is_private) or hides_items) and not self.is_known_whole()
            if self.is_opaque and info.overrides("__repr__"):
                self.views = {"repr": info.text_views().get("repr", repr)}

    def items_view(self) -> dict[str, Callable[[Any], Any]]:
        if self.info.is_like_a_mapping():
            return {"items": contents.by_key}
        if not self.info.is_iterable():
            return {}
        # A network of addresses has millions of items, and its library says all of that in a short text.
        if not self.info.is_own and self.has_telling_text(is_whole=True) and contents.has_many_items(self.value):
            return {}
        return {"items": contents.iterated}

    def is_known_whole(self) -> bool:
        """The private attributes of a table or a path are its library's bookkeeping."""
        assert self.held is not None
        is_scalar = type(self.held.items) is contents.Ready
        return contents.is_library_type(self.info.kind) or (is_scalar and not self.info.is_own)

    def has_telling_text(self, is_whole: bool = False) -> bool:
        texts = (read_safely(functools.partial(view, self.value)) for view in self.info.text_views().values())
        telling = (text for text in texts if type(text) is str and classes.shows_state(text, self.info))
        return any(not (is_whole and "..." in text) for text in telling)

    def has_telling_view(self) -> bool:
        """Iteration alone does not speak for state in C, where a node may keep its attributes beside its children."""
        has_items = "items" in self.views and (not self.info.has_native_state or self.info.is_like_a_mapping())
        return has_items or self.has_telling_text()

    def shows_nothing(self) -> bool:
        if self.held is not None or self.is_error or self.fields:
            return False
        if not self.is_opaque:
            # Such a class of the project's is a marker. A bare `object()` is known only by its identity.
            return self.info.kind is object
        has_property = any(type(self.info.properties[name]) not in classes.CONSTANT_TYPES for name in self.properties)
        return not (has_property or self.has_telling_view() or self.compared_in_private())

    def details(self) -> dict[str, Any]:
        """What must have a form for the instance to be seen whole."""
        if self.held is not None:
            return self.held.details
        if self.info.has_native_state and not self.is_error and not self.has_telling_view():
            return {"[state]": contents.Ready(tag("unseen", nothing_shown(self.info.kind)))}
        return {}

    def extras(self, property_values: dict[str, Any]) -> dict[str, list[Any]]:
        """What tells more where it has a form. Private names are left out, so that renaming one changes nothing."""
        if self.is_error:
            return error_data(self.value, self.info)
        compared = self.compared_in_private() if self.held is None else []
        if not compared:
            return {}
        # Reading the properties has filled the instance's caches, whether or not the code had read them before.
        stored = {**self.stored, **self.info.attributes(self.value)}
        # A private value that a property gives as it is may be replaced by a field, and the instance stays the same.
        shown = [name for name in compared if self.info.gives_as_it_is(stored, name, compared, property_values)]
        if shown == compared:
            return {}
        return {"[private]": ["[shown]" if name in shown else self.stored[name] for name in compared]}

    def helpers(self) -> list[Helper]:
        """The objects in private attributes that the instance's `==` looks inside."""
        compared = self.compared_by_itself() if self.held is None else []
        return list(Search(self.info, self.stored, compared).helpers()) if compared else []

    def compared_in_private(self) -> list[str]:
        return self.compared_by_owner or self.compared_by_itself()

    def compared_by_itself(self) -> list[str]:
        return self.info.compared_in_private(self.stored) if self.is_opaque else []


def error_data(error: Any, info: classes.ClassInfo) -> dict[str, list[Any]]:
    """Data that an error keeps where others keep their message."""
    if key_of(info.kind) == ("pydantic_core", "ValidationError"):
        return {"[errors]": [{"loc": one["loc"], "type": one["type"]} for one in error.errors()]}
    data = [item for item in error.args if not isinstance(item, (str, BaseException))]
    # An error that has fields repeats them in `args`, if it passes them on at all.
    return {"[args]": data} if data and info.is_own and not vars(error) else {}


def has_closure(info: classes.ClassInfo) -> bool:
    members = (member for base in info.kind.__mro__[:-1] for member in vars(base).values())
    return any(type(member) is FunctionType and member.__closure__ for member in members)


def is_native_field(error: BaseException, name: str) -> bool:
    owners = (base for base in type(error).__mro__ if base.__module__ == "builtins" and name in vars(base))
    return any(owners) and getattr(error, name) is not None


def nothing_shown(kind: type) -> str:
    return (
        f"the result holds a value of type {kind.__name__}, which does not show its state; "
        "check it through steps, or give it a property or a __repr__"
    )


def read_safely(read: Callable[[], Any]) -> Any:
    """A property that throws is recorded as that."""
    try:
        return read()
    except NoForm as reason:
        return contents.Ready(tag("unseen", str(reason)))
    except (Exception, SystemExit) as error:
        return contents.Ready(tag("threw", type(error).__name__))
