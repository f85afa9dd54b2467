# The oracle, and the repository's own suite as the base has it. holdout protect --with-verify requires both.
# Like review-only.yml it is guarded by review alone.
name: holdout

on:
  pull_request:
  merge_group:

permissions: {}

jobs:
  holdout:
    uses: OWNER/holdout/.github/workflows/holdout.yml@0000000000000000000000000000000000000000 # a release's commit
    permissions:
      contents: read
      checks: write # for the check run
    with:
      manifest: .github/plan.yaml.age
      sha256: "0000000000000000000000000000000000000000000000000000000000000000" # the plan's pin
    secrets:
      HOLDOUT_PLAN_KEY: ${{ secrets.HOLDOUT_PLAN_KEY }}

  holdout-verify:
    uses: OWNER/holdout/.github/workflows/holdout.yml@0000000000000000000000000000000000000000 # a release's commit
    permissions:
      contents: read
      checks: write # for the check run
    with:
      mode: verify
      manifest: .github/plan.yaml.age
      sha256: "0000000000000000000000000000000000000000000000000000000000000000" # the plan's pin
    secrets:
      HOLDOUT_PLAN_KEY: ${{ secrets.HOLDOUT_PLAN_KEY }}
