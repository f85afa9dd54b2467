# The first half of the App launcher. It has no secret and no permission, and its end starts the launcher. A pull
# request that edits or removes it gains nothing: without it, the required check is never posted.
name: holdout request

on:
  pull_request:
  merge_group:

permissions: {}

jobs:
  request:
    name: request
    runs-on: ubuntu-24.04
    steps:
      - run: "true"
