# Guarded by review alone: a pull request can edit this file or add a job of the same name, so make code owners
# review .github/. Require the check "holdout / oracle".
#
# Whoever can push a branch can read the key. Forks get no secrets, so they need a plan whose cases are all public,
# and their read-only token costs them the check run but not the job's own check. Dependabot is treated alike, but
# gets a Dependabot secret of the same name.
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
      pull-requests: read # for approvals
    with:
      manifest: .github/plan.yaml.age
      sha256: "0000000000000000000000000000000000000000000000000000000000000000" # the plan's pin
    secrets:
      HOLDOUT_PLAN_KEY: ${{ secrets.HOLDOUT_PLAN_KEY }}
