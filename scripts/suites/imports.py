"""Imports three suites with `holdout plan import`, using the command lines of docs/authoring.md."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path

from suites import known
from suites.candidates import Candidate
from suites.oracle import Oracle


@dataclass(frozen=True)
class Table:
    score: known.Score
    # A glob for the suite's files, within the data folder.
    files: str
    # The flags that say which of the suite's fields make up a case.
    mapping: str

    def plan(self, oracle: Oracle, data: Path, candidate: Candidate) -> str:
        out = candidate.repository.with_suffix(".json")
        target = [f"--module={candidate.module}", f"--export={candidate.export}"]
        flags = [*self.mapping.split(), *target, f"--image={oracle.images[candidate.runtime]}", f"--out={out}"]
        files = sorted(data.glob(self.files))
        ended = subprocess.run([oracle.binary, "plan", "import", *files, *flags, "--public"], capture_output=True)
        if ended.returncode != 0:
            raise SystemExit(ended.stderr.decode())
        return out.read_text(encoding="utf-8")


ALL = [
    Table(known.COMMONMARK, "commonmark/spec-*.json", "--args markdown --expected html --name example"),
    Table(known.MUSTACHE, "mustache/*.json", "--args template,data,partials={} --name name"),
    Table(known.NEW_JSONPATCH, "json-patch/*.json", "--args doc,patch --throws error --skip-if disabled"),
]
