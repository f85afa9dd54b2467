# Put this in a protected repository, and name it in an organisation's ruleset, under "Require workflows to pass".
# A pull request can then neither replace the launcher nor forge its result. Do not add cancel-in-progress.
#
# On pull_request_target, forks get the hidden plan too; a public repository must first allow that event. Dependabot
# gets only Dependabot secrets, so give it one of the same name. A merge queue's run needs the token as well, which
# rules out an environment: whoever can push a branch can read the plan. The App launcher closes that.
name: holdout

on: # zizmor: ignore[dangerous-triggers] The pull request's code runs only in containers that hold no secret.
  pull_request_target:
  merge_group:

permissions: {}

jobs:
  holdout:
    uses: OWNER/holdout/.github/workflows/holdout.yml@0000000000000000000000000000000000000000 # a release's commit
    permissions:
      contents: read
      pull-requests: read # for approvals
    with:
      plan-repository: OWNER/plans
      manifest: widget.yaml
      sha256: "0000000000000000000000000000000000000000000000000000000000000000" # the plan's pin
      check-name: "" # The rule requires the workflow itself.
    secrets:
      HOLDOUT_PLAN_TOKEN: ${{ secrets.HOLDOUT_PLAN_TOKEN }}
