# The action without the reusable workflow, as GitHub Enterprise Server needs it, with the plan read through the API.
# Like review-only.yml it is guarded by review alone. Require the check "oracle", and add no step to the job.
name: holdout

on:
  pull_request:
  merge_group:

permissions: {}

# Git 3 makes new repositories with reftables, which holdout cannot read, and with SHA-256.
env:
  GIT_DEFAULT_REF_FORMAT: files
  GIT_DEFAULT_HASH: sha1

jobs:
  oracle:
    name: oracle
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      checks: write # for the check run
      pull-requests: read # for approvals
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
          path: candidate
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          path: base
          persist-credentials: false
      - uses: OWNER/holdout@0000000000000000000000000000000000000000 # a release's commit
        with:
          plan-repository: OWNER/plans
          plan-token: ${{ secrets.HOLDOUT_PLAN_TOKEN }}
          manifest: widget.yaml
          sha256: "0000000000000000000000000000000000000000000000000000000000000000" # the plan's pin
          base: base
          pull: true
