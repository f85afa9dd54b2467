"""Installs the tracer. Python imports this file as it starts, so every process of a project's own tests is traced."""

import os

if os.environ.get("HOLDOUT_RECORD"):
    import holdout_tracer

    holdout_tracer.install()
