name: holdout
description: Runs a pinned plan of cases against a pull request in locked-down containers, and posts the verdict.
branding:
  icon: lock
  color: green

inputs:
  manifest:
    description: The plan's path, outside the candidate's checkout.
    required: true
  sha256:
    description: The SHA-256 that the plan must have.
    required: true
  candidate:
    description: The checkout to test.
    default: candidate
  branch:
    description: The protected branch. The default is the repository's default branch.
  base:
    description: A checkout of the protected branch's tip.
  mode:
    description: What to run. This version has only oracle.
    default: oracle
  token:
    description: The token that posts the check run.
    default: ${{ github.token }}
  check-name:
    description: The check run's name. Empty posts none.
    default: holdout
  pull:
    description: Whether to pull the plan's image, by digest, if it is missing.
    default: "false"
  engine:
    description: The Docker engine's address, if it is not the standard socket.
  junit:
    description: A file to write the public results to, as JUnit XML.

outputs:
  verdict:
    description: VERIFIED, ORACLE_RED or CANNOT_VERIFY.
  planned:
    description: The number of cases that count.
  completed:
    description: The number whose answer was compared. Empty where the plan hides it.
  passed:
    description: The number that were right. Empty where the plan hides it.
  report:
    description: The JSON report's path, relative to the workspace.

runs:
  using: docker
  image: Dockerfile.action
