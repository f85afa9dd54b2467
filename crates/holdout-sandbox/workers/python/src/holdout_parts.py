"""Decides which parts of one instance belong in its form. The section "Instances" of docs/values.md names the parts."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import holdout_classes as classes
import holdout_contents as contents
from holdout_helpers import Helper, Search
from holdout_scalars import NoForm, key_of, tag

# These attributes are left out of an error's form, because its message is for people and may change.
MESSAGE_NAMES = ("args", "message", "msg")
# Built-in errors keep these fields in C, where `vars` does not show them.
NATIVE_ERROR_FIELDS = ("errno", "filename", "code", "exceptions")
# This text takes the place of a private value that a property gives as it is.
SHOWN = "[shown]"


class Parts:
    """Holds what there is to write of one instance: its fields, the names of its properties, and its views.

    `held` is the instance's contents, if it is like a container or a scalar. `as_helper` is given if another
    instance's `==` looks inside this one. An instance is opaque if it may have state that its fields do not show.
    """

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
        has_private = not all(map(classes.is_public, self.stored))
        # An instance's own value takes the place of a constant, but a cached property stays a property.
        computed = {name for name, member in info.properties.items() if type(member) not in classes.CONSTANT_TYPES}
        self.fields = {
            name: item for name, item in self.stored.items() if classes.is_public(name) and name not in computed
        }
        self.properties = set(info.properties) - set(self.fields)
        self.views: dict[str, Callable[[Any], Any]] = {}
        if self.is_error:
            self.choose_for_error()
        elif held is None:
            self.choose_for_plain_instance(has_private)
        else:
            self.choose_for_container(has_private)

    def choose_for_error(self) -> None:
        self.make_fields_optional()
        self.is_opaque = True
        self.properties -= set(MESSAGE_NAMES)
        self.properties |= {name for name in NATIVE_ERROR_FIELDS if is_native_field(self.value, name)}

    def choose_for_plain_instance(self, has_private: bool) -> None:
        info = self.info
        # A class that is defined in a function can keep state in its closure.
        is_local = "<locals>" in info.kind.__qualname__ and not self.stored and has_closure(info)
        self.is_opaque = has_private or info.has_native_state or is_local
        self.views = dict(info.text_views())
        if self.is_opaque:
            self.views.update(info.number_views())
            self.views.update(self.items_view())

    def choose_for_container(self, has_private: bool) -> None:
        self.make_fields_optional()
        hides_items = self.info.overrides("items", "__iter__", "__getitem__")
        self.is_opaque = (has_private or hides_items) and not self.is_known_whole()
        if self.is_opaque and self.info.overrides("__repr__"):
            self.views = {"repr": self.info.text_views().get("repr", repr)}

    def make_fields_optional(self) -> None:
        """Turns the fields into properties, which need not have a form, and drops a library's own properties.

        A written expectation needs only a container's contents or an error's class, so an attribute with no form must
        not make the whole result unwritable.
        """
        self.properties = (self.properties | set(self.fields)) - self.info.library_properties
        self.fields = {}

    def items_view(self) -> dict[str, Callable[[Any], Any]]:
        """Returns the view `items` if the instance can be iterated over, and otherwise no view."""
        if self.info.is_like_a_mapping():
            return {"items": contents.by_key}
        if not self.info.is_iterable():
            return {}
        # A network of addresses has millions of items, and its library says all of that in a short text.
        if not self.info.is_own and self.has_revealing_text(is_whole=True) and contents.has_many_items(self.value):
            return {}
        return {"items": contents.iterated}

    def is_known_whole(self) -> bool:
        """Tells whether the contents say all, as for a table or a path, whose private attributes are bookkeeping."""
        assert self.held is not None
        is_scalar = type(self.held.items) is contents.Ready
        return contents.is_library_type(self.info.kind) or (is_scalar and not self.info.is_own)

    def has_revealing_text(self, is_whole: bool = False) -> bool:
        """Tells whether `repr` or `str` shows the state. With `is_whole`, a text that has `...` does not count."""
        for view in self.info.text_views().values():
            text = read_safely(functools.partial(view, self.value))
            if type(text) is not str or not classes.shows_state(text, self.info):
                continue
            if not is_whole or "..." not in text:
                return True
        return False

    def has_revealing_view(self) -> bool:
        """Tells whether a view shows the instance's state.

        Iteration alone does not speak for state in C, where a node may keep its attributes beside its children.
        """
        has_items = "items" in self.views and (not self.info.has_native_state or self.info.is_like_a_mapping())
        return has_items or self.has_revealing_text()

    def shows_nothing(self) -> bool:
        """Tells whether the form would say nothing of the instance's state, so that unequal instances would look
        equal.
        """
        if self.held is not None or self.is_error or self.fields:
            return False
        if not self.is_opaque:
            # An instance with no state is a marker, which its class describes. Only a bare `object()` is known by
            # nothing but its identity.
            return self.info.kind is object
        has_property = any(type(self.info.properties[name]) not in classes.CONSTANT_TYPES for name in self.properties)
        return not (has_property or self.has_revealing_view() or self.compared_in_private())

    def details(self) -> dict[str, Any]:
        """Returns the bracketed properties that must have a form for the instance to be seen whole."""
        if self.held is not None:
            return self.held.details
        if self.info.has_native_state and not self.is_error and not self.has_revealing_view():
            return {"[state]": contents.Ready(tag("unseen", nothing_shown(self.info.kind)))}
        return {}

    def extras(self, property_values: dict[str, Any]) -> dict[str, list[Any]]:
        """Returns the values that tell more if they have a form: an error's data, or private values that are compared.

        The names of private values are left out, so that renaming one changes nothing.
        """
        if self.is_error:
            return error_data(self.value, self.info)
        if self.held is not None:
            return {}
        compared = self.compared_in_private()
        if not compared:
            return {}
        # Reading the properties has filled the instance's caches, whether or not the code had read them before.
        stored = {**self.stored, **self.info.attributes(self.value)}
        # A private value that a property gives as it is may be replaced by a field, and the instance stays the same.
        shown = [name for name in compared if self.info.is_shown_by_property(stored, name, compared, property_values)]
        if shown == compared:
            return {}
        return {"[private]": [SHOWN if name in shown else self.stored[name] for name in compared]}

    def helpers(self) -> list[Helper]:
        """Returns the objects in private attributes that the instance's `==` looks inside."""
        if self.held is not None:
            return []
        compared = self.compared_by_itself()
        if not compared:
            return []
        return list(Search(self.info, self.stored, compared).helpers())

    def compared_in_private(self) -> list[str]:
        """Names the private attributes that an owner's `==` depends on, or else those that the instance's own does."""
        return self.compared_by_owner or self.compared_by_itself()

    def compared_by_itself(self) -> list[str]:
        return self.info.compared_in_private(self.stored) if self.is_opaque else []


def error_data(error: Any, info: classes.ClassInfo) -> dict[str, list[Any]]:
    """Returns the data that an error keeps where other errors keep their message."""
    if key_of(info.kind) == ("pydantic_core", "ValidationError"):
        return {"[errors]": [{"loc": one["loc"], "type": one["type"]} for one in error.errors()]}
    data = [item for item in error.args if not isinstance(item, (str, BaseException))]
    # An error that has fields repeats them in `args`, if it passes them on at all.
    return {"[args]": data} if data and info.is_own and not vars(error) else {}


def has_closure(info: classes.ClassInfo) -> bool:
    members = (member for base in info.kind.__mro__[:-1] for member in vars(base).values())
    return any(type(member) is FunctionType and member.__closure__ for member in members)


def is_native_field(error: BaseException, name: str) -> bool:
    """Tells whether the error has a value in the field `name` of a built-in base."""
    owners = (base for base in type(error).__mro__ if base.__module__ == "builtins" and name in vars(base))
    return any(owners) and getattr(error, name) is not None


def nothing_shown(kind: type) -> str:
    return (
        f"the result holds a value of type {kind.__name__}, which does not show its state; "
        "check it through steps, or give it a property or a __repr__"
    )


def read_safely(read: Callable[[], Any]) -> Any:
    """Reads a property or a view. If that throws, returns the form `unseen` or `threw` in place of its value."""
    try:
        return read()
    except NoForm as reason:
        return contents.Ready(tag("unseen", str(reason)))
    except (Exception, SystemExit) as error:
        return contents.Ready(tag("threw", type(error).__name__))
