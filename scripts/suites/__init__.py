"""Runs public test suites through holdout, for the conformance check and the benchmark."""

from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
DEFAULT_DATA = ROOT.parent / "shared" / "data"

Json = dict[str, Any]
