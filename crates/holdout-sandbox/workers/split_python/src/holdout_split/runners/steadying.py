"""Makes hypothesis try the same examples beside the base and the candidate, however busy the machine is."""

from __future__ import annotations

import sys


def steady_hypothesis(seed: int) -> None:
    """Call this after collection. It overrides what each test's own settings say."""
    hypothesis = sys.modules.get("hypothesis")
    if hypothesis is None:
        return
    sys.modules["hypothesis.core"].global_force_seed = seed  # type: ignore[attr-defined]
    overrides = {"deadline": None, "database": None, "suppress_health_check": tuple(hypothesis.HealthCheck)}
    for name, value in overrides.items():
        type.__setattr__(hypothesis.settings, name, property(lambda _self, value=value: value))  # type: ignore[misc]
