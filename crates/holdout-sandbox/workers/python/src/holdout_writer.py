"""Writes the form of a whole result, as docs/values.md describes.

What a value stores is written first, and must all have a form. Properties and views come after that, nearest first.
One of those that has no form is marked `unseen`, since a written expectation may not need it.

`Writer` calls itself for each level of a value, and MAX_DEPTH levels must fit in Python's recursion limit. Splitting
one of its methods adds a stack frame to every level, which is why some of them are long.
"""

from __future__ import annotations

import collections
import enum
import functools
import warnings
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import holdout_classes as classes
import holdout_contents as contents
import holdout_routes as routes
import holdout_scalars as scalars
from holdout_contents import MAX_BYTES, TOO_LARGE
from holdout_helpers import Helper
from holdout_parts import SHOWN, Parts, nothing_shown, read_safely
from holdout_routes import Hop, Place
from holdout_scalars import TAG, NoForm, tag

MAX_DEPTH = 128
# The tag and the keys of one instance take about this many bytes.
INSTANCE_BYTES = 48
# The text of an instance with no private state is seldom compared, so a long one is not worth its room.
SHORT_TEXT = 200
FUNCTIONS = (FunctionType, BuiltinFunctionType, MethodType, functools.partial)
NO_FORM = "[no form]"
# Below a hop of this name, a part with no form is written as a stand-in: NO_FORM, or the name of a function.
ALLOWS_STAND_IN = "[excused]"

Form = dict[str, Any]

# The tools of the running case are the only functions that have a form, which is their name.
tool_names: dict[Callable[..., Any], str] = {}


class Collected:
    """Pairs an iterator with the items that have been taken from it."""

    def __init__(self, iterator: Any, items: list[Any]) -> None:
        self.iterator = iterator
        self.items = items


class Writer:
    """Writes one value. `write` gives the form of what the value stores, and `read_properties` then completes it."""

    def __init__(self) -> None:
        # An estimate of the bytes that are left, so that writing a huge value stops early.
        self.room = MAX_BYTES
        self.infos: dict[int, classes.ClassInfo] = {}
        # The instances that have been written are kept alive here, so that no other object gets the same `id`.
        self.written: dict[int, Any] = {}
        # Holds, by `id`, the objects that their owner's `==` looks inside.
        self.helpers: dict[int, Helper] = {}
        # Each of these adds the properties and views to the form of one instance.
        self.waiting: collections.deque[Callable[[], None]] = collections.deque()
        # The form of every instance is listed here for `drop_computed`.
        self.forms: list[Form] = []
        # Caches `is_endless` by the `id`s of a loop's hops. Each entry holds its hops, so that the `id`s stay theirs.
        self.endless: dict[tuple[int, ...], tuple[bool, tuple[Hop, ...]]] = {}

    def whole(self, value: Any) -> Any:
        """Returns the complete form of a value, with its properties and views."""
        form = self.write(value, routes.TOP)
        self.read_properties()
        return form

    def read_properties(self) -> None:
        """Completes the forms of the instances that have been written."""
        if self.waiting:
            # A deprecated property warns, and the code under test may have made warnings into errors.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                while self.waiting:
                    self.waiting.popleft()()

    def drop_computed(self) -> None:
        """Drops all properties and views from a form that is too large, as what the value stores may still fit."""
        for form in self.forms:
            if form.pop("views", None) or "properties" in form:
                form["properties"] = {"[all]": tag("unseen", TOO_LARGE)}

    def write(self, value: Any, place: Place) -> Any:
        """Returns the form of what a value stores, or raises `NoForm`. The most common types are tested first."""
        kind = type(value)
        self.spend(len(value) if kind is str else 2)
        if value is None or kind is str or kind is int or kind is bool:
            return value
        if kind is float:
            return scalars.write_float(value)
        if kind is list or kind is tuple or kind is set or kind is frozenset or kind is dict:
            return self.enter(value, place, self.container)
        if kind is contents.Ready:
            return value.form
        if kind is contents.Pairs:
            return self.mapping(value.pairs, place)
        if kind is Collected:
            return self.enter(value.iterator, place, functools.partial(self.iterator, value.items))
        if scalars.key_of(kind) in scalars.WRITERS and not classes.is_own(kind) and not scalars.zone_of(value):
            self.spend(len(value) if kind is bytes else 16)
            return scalars.WRITERS[scalars.key_of(kind)](value)
        try:
            return self.uncommon(value, place)
        except NoForm:
            if self.room < 0 or not self.allows_stand_in(place):
                raise
            return stand_in(value)

    def allows_stand_in(self, place: Place) -> bool:
        """Tells whether a value with no form gets a stand-in here, so that the values beside it are still compared.

        It does if only fields and contents of data lie between it and an ALLOWS_STAND_IN hop. A property on the way
        rules a stand-in out: no view speaks for the property's value, which must be marked `unseen`.
        """
        holders: list[Any] = []
        for hop in reversed(place.hops):
            if not hop.is_required:
                return hop.name == ALLOWS_STAND_IN and all(self.is_data(holder, hop.instance) for holder in holders)
            holders.append(hop.instance)
        return False

    def is_data(self, holder: Any, owner: Any) -> bool:
        """Tells whether `holder`, which is somewhere inside `owner`, is compared by what it holds.

        An object that `==` knows only by its identity, such as a connection, is not data and is left out whole.
        """
        info = self.info(type(holder))
        is_carried_by_error = isinstance(owner, BaseException) and info.is_own
        return bool(info.method("__eq__")) or id(holder) in self.helpers or is_carried_by_error

    def uncommon(self, value: Any, place: Place) -> Any:
        """Writes a value that is neither a plain scalar nor a built-in container."""
        kind = type(value)
        if kind is FunctionType and value in tool_names:
            return tag("tool", tool_names[value])
        if issubclass(kind, (*FUNCTIONS, ModuleType)):
            raise NoForm(f"the result holds a value of type {kind.__name__}")
        if issubclass(kind, type):
            return tag("instance", {"class": "type", "properties": {"name": value.__name__}, "opaque": True})
        if issubclass(kind, enum.Enum):
            return self.enter(value, place, self.enum_member)
        if contents.is_plain_numpy(value):
            return self.write(contents.numpy_items(value), place)
        if contents.is_stream(value) and not classes.is_own(kind):
            return contents.stream(value)
        if contents.is_iterator(value) and id(value) not in place.parents:
            return self.write(Collected(value, contents.listed(value)), place)
        return self.enter(value, place, self.instance)

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise NoForm(TOO_LARGE)

    def enter(self, value: Any, place: Place, write: Callable[[Any, Place], Any]) -> Any:
        """Calls `write` one level further down, unless the value holds itself or lies too deep."""
        if id(value) in place.parents:
            loop = place.parents[place.parents.index(id(value)) :]
            # A cycle through an instance has a form. A cycle through containers alone has none.
            if any(id(hop.instance) in loop for hop in place.hops):
                return tag("cycle", len(loop))
            raise NoForm(f"the result holds a {type(value).__name__} that holds itself")
        if len(place.parents) >= MAX_DEPTH:
            raise NoForm("the result is deeper than the limit of 128 levels")
        return write(value, place.inside(value))

    def container(self, value: Any, place: Place) -> Any:
        kind = type(value)
        if kind is dict:
            return self.mapping(list(value.items()), place)
        items = [self.write(item, place) for item in value]
        if kind is list:
            return items
        return tag("tuple" if kind is tuple else "set", items)

    def mapping(self, pairs: list[tuple[Any, Any]], place: Place) -> Any:
        """Writes a mapping as a JSON object if its keys are distinct strings, and otherwise as a list of pairs."""
        if all(type(key) is str for key, _ in pairs) and len(dict(pairs)) == len(pairs):
            fields = {key: self.write(item, place) for key, item in pairs}
            return tag("object", fields) if TAG in fields else fields
        return tag("map", [[self.write(key, place), self.write(item, place)] for key, item in pairs])

    def enum_member(self, value: Any, place: Place) -> Any:
        form = {"class": type(value).__name__, "name": value.name}
        try:
            form["value"] = self.write(value.value, place)
        except NoForm:
            # The value can be left out, because the name tells the members of one class apart.
            form["value"] = None
        if isinstance(value, (str, int, float, bytes)):
            form["mixin"] = True
        return tag("enum", form)

    def iterator(self, items: list[Any], value: Any, place: Place) -> Any:
        """Writes an iterator as the list of its items.

        It is written as an instance if its class is the project's and has more to show, such as a total.
        """
        written = [self.write(item, place) for item in items]
        info = self.info(type(value))
        names = [name for name in (*info.attributes(value), *info.properties) if classes.is_public(name)]
        if not info.is_own:
            return written
        shown = {}
        for name in names:
            item = read_safely(functools.partial(getattr, value, name))
            if not callable(item) and not contents.is_iterator(item):
                shown[name] = self.optional(item, place.after(Hop(value, name, iter, is_computed=True)))
        if not shown:
            return written
        return tag("instance", {"class": type(value).__name__, "contents": written, "properties": shown})

    def info(self, kind: type) -> classes.ClassInfo:
        if id(kind) not in self.infos:
            self.infos[id(kind)] = classes.ClassInfo(kind)
        return self.infos[id(kind)]

    def instance(self, value: Any, place: Place) -> Any:
        """Writes an instance's class, contents and fields, and queues its properties and views."""
        kind = type(value)
        held = contents.of(value)
        is_scalar = held is not None and type(held.items) is contents.Ready
        if place.is_brief and not is_scalar:
            return tag("cut", kind.__name__)
        self.spend(INSTANCE_BYTES)
        # An instance that properties reach again, or make without end, is written briefly. Objects that point at each
        # other would otherwise be written once for every way to reach them.
        if place.is_computed and not is_scalar and (id(value) in self.written or self.is_endless(kind, place)):
            place = place.briefly()
        else:
            self.written[id(value)] = value
        form: Form = {"class": kind.__name__}
        self.forms.append(form)
        parts = Parts(value, self.info(kind), held, self.helpers.get(id(value)))
        if held is not None:
            hop = Hop(value, "", iter, is_computed=False, is_required=True)
            form["contents"] = self.write(held.items, place.after(hop))
        if parts.fields:
            self.spend(sum(map(len, parts.fields)))
            form["fields"] = {}
            for name, item in parts.fields.items():
                hop = Hop(value, name, routes.reader_of(name, None), is_computed=False, is_required=True)
                form["fields"][name] = self.write(item, place.after(hop))
        if parts.is_opaque:
            form["opaque"] = True
        if parts.shows_nothing():
            raise NoForm(nothing_shown(kind))
        if place.is_brief:
            self.add_computed(parts, form, place)
        else:
            self.waiting.append(functools.partial(self.add_computed, parts, form, place))
        return tag("instance", form)

    def is_endless(self, kind: type, place: Place) -> bool:
        """Tells whether the properties that led from one instance of `kind` to this place would go on for ever."""
        loop = place.loop_to(kind)
        if not loop:
            return False
        key = tuple(map(id, loop))
        if key not in self.endless:
            self.endless[key] = routes.is_endless(loop), loop
        is_endless, _ = self.endless[key]
        return is_endless

    def add_computed(self, parts: Parts, form: Form, place: Place) -> None:
        """Adds an instance's views and properties to its form. Reading those runs the code under test."""
        value = parts.value
        for helper in parts.helpers():
            # Two owners may share a helper and compare different values of it, so their names are joined.
            known = self.helpers.setdefault(id(helper.value), helper)
            known.private_names.update(helper.private_names)

        views = {}
        for name, view in parts.views.items():
            item = read_safely(functools.partial(view, value))
            if parts.is_opaque or (type(item) is str and len(item) <= SHORT_TEXT):
                views[name] = self.optional(item, place.after(Hop(value, name, iter, is_computed=True)))

        properties = {}
        items = {name: read_safely(functools.partial(getattr, value, name)) for name in sorted(parts.properties)}
        for name, item in items.items():
            # A property that gives a function is a method, and the results of methods are for steps to check.
            if isinstance(item, FUNCTIONS):
                continue
            hop = Hop(value, name, routes.reader_of(name, parts.info.properties.get(name)), is_computed=True)
            written = self.optional(item, place.after(hop))
            # A library's property with no form is left out, because the library's own view speaks for what it holds.
            if views and name in parts.info.library_properties and is_unseen(written):
                continue
            properties[name] = written
        property_values = {name: items[name] for name in properties}

        # The details and the extras join the properties under names in brackets, such as `[order]` and `[private]`.
        for name, item in parts.details().items():
            properties[name] = self.optional(item, place.after(Hop(value, name, iter, is_computed=False)))
        for name, extras in parts.extras(property_values).items():
            # A view or the error's class speaks for a value with no form, but not for the values beside it.
            allows_stand_in = views or parts.is_error or self.allows_stand_in(place)
            hop = Hop(value, ALLOWS_STAND_IN if allows_stand_in else name, iter, is_computed=False)
            forms = [self.optional(item, place.after(hop)) for item in extras]
            if not all(one in (SHOWN, NO_FORM) for one in forms):
                properties[name] = forms

        if properties:
            form["properties"] = properties
        if views:
            form["views"] = views

    def optional(self, value: Any, place: Place) -> Any:
        """Writes a part whose failure must not fail the whole result. Such a part becomes `unseen` or `threw`."""
        try:
            return self.write(value, place)
        except NoForm as reason:
            return tag("unseen", str(reason))
        except Exception as error:
            return tag("threw", type(error).__name__)


def stand_in(value: Any) -> str:
    """Returns the text that takes the place of a value with no form.

    A public function is told from others by its name. A private function's name is left out, since it may be renamed.
    """
    name = getattr(value, "__name__", None) if isinstance(value, FUNCTIONS) else None
    return f"[function {name}]" if classes.is_public(name) and str(name).isidentifier() else NO_FORM


def is_unseen(form: Any) -> bool:
    """Tells whether any part of a form is marked `unseen`."""
    if type(form) is dict:
        return form.get(TAG) == "unseen" or any(map(is_unseen, form.values()))
    return type(form) is list and any(map(is_unseen, form))
