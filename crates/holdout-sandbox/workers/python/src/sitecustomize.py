"""Python imports this as it starts, so every process of a project's own tests has the tracer."""

import os

if os.environ.get("HOLDOUT_RECORD"):
    import holdout_tracer

    holdout_tracer.install()
