# Starts the check again when a comment with /holdout approve is written, edited or deleted. It approves nothing: the
# check reads the comments itself. If your check is not called "holdout" or "holdout / oracle", set check-name.
name: holdout comments

on: # zizmor: ignore[dangerous-triggers] The job checks nothing out, and runs nothing of the pull request's.
  issue_comment:
    types: [created, edited, deleted]

permissions: {}

jobs:
  rerun:
    name: rerun
    if: >-
      github.event.issue.pull_request && (contains(github.event.comment.body, '/holdout approve')
      || contains(github.event.changes.body.from, '/holdout approve'))
    runs-on: ubuntu-24.04
    permissions:
      actions: write # to start the check again
      checks: read # to find its run
      pull-requests: read # to find the commit
    steps:
      - uses: OWNER/holdout@0000000000000000000000000000000000000000 # a release's commit
        with:
          mode: rerun
