"""Makes hypothesis try the same examples beside the base and the candidate, however busy the machine is."""

from __future__ import annotations

import sys
from typing import Any, Callable


def steady_hypothesis(seed: int) -> None:
    """Call this after collection. It overrides what each test's own settings say."""
    hypothesis = sys.modules.get("hypothesis")
    if hypothesis is None:
        return
    sys.modules["hypothesis.core"].global_force_seed = seed  # type: ignore[attr-defined]
    settings = hypothesis.settings
    own_checks = vars(settings)["suppress_health_check"]
    overrides: dict[str, Callable[[Any], Any]] = {
        "deadline": lambda _self: None,
        "database": lambda _self: None,
        "suppress_health_check": lambda self: (*own_checks.__get__(self, settings), hypothesis.HealthCheck.too_slow),
    }
    for name, get in overrides.items():
        type.__setattr__(settings, name, property(get))
