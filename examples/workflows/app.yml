# The App launcher, with app-request.yml. This file always runs from the default branch, for forks, Dependabot and
# the merge queue alike. Keep both keys in the environment "holdout", limited to the default branch, and require the
# check "holdout" with the App as its source: holdout protect OWNER/REPO --app-id ID --apply
# Make code owners review .github/, or one pull request could change the pin for the next.
name: holdout

on: # zizmor: ignore[dangerous-triggers] The pull request's code runs only in containers that hold no secret.
  workflow_run:
    workflows: [holdout request]
    types: [completed]

permissions: {}

jobs:
  holdout:
    uses: OWNER/holdout/.github/workflows/holdout.yml@0000000000000000000000000000000000000000 # a release's commit
    permissions:
      contents: read
      pull-requests: read # to find the branch that the commit is headed for, and for approvals
    with:
      manifest: .github/plan.yaml.age
      sha256: "0000000000000000000000000000000000000000000000000000000000000000" # the plan's pin
      environment: holdout
      app-id: "123456"
    # These are empty here. The called job gets the environment's values, but only of secrets that are named.
    secrets:
      HOLDOUT_PLAN_KEY: ${{ secrets.HOLDOUT_PLAN_KEY }}
      HOLDOUT_APP_PRIVATE_KEY: ${{ secrets.HOLDOUT_APP_PRIVATE_KEY }}
