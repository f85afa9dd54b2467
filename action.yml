name: holdout
description: Runs a pinned plan of cases against a pull request in locked-down containers, and posts the verdict.
branding:
  icon: lock
  color: green

inputs:
  manifest:
    description: The plan's path. One in clear that has cases must be outside the candidate's checkout.
  sha256:
    description: The SHA-256 that the plan must have. Every mode but rerun needs this and manifest.
  candidate:
    description: The checkout to test.
    default: candidate
  branch:
    description: The protected branch. The default is the repository's default branch.
  base:
    description: A checkout of the protected branch's tip.
  mode:
    description: oracle, verify for the plan's suite, or rerun to start the check again after a comment.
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
  plan-repository:
    description: OWNER/NAME of a repository to read the plan from, through the API. Then manifest is a path in it.
  plan-ref:
    description: The branch, tag or commit in plan-repository. The default is its default branch.
  plan-token:
    description: A token that may read plan-repository.
  plan-key:
    description: The age identity that opens a sealed plan.
  app-id:
    description: The ID of a GitHub App to post as. Then a failure to post fails the job.
  app-private-key:
    description: The App's private key, in PEM.
  commit-status:
    description: Whether to post a commit status too.
    default: "false"
  comment:
    description: Whether to keep the summary in one comment on the pull request. That needs pull-requests write.
    default: "false"
  registry-username:
    description: The user to pull the plan's image as.
  registry-password:
    description: That user's password or token.
  package-cache:
    description: A folder outside the candidate's checkout, in which downloaded dependencies are kept.
  package-logins:
    description: The logins for sources of packages, each as https://USER:PASSWORD@HOST/PATH on a line.
  runtime:
    description: The container runtime, such as runsc, if it is not the engine's default.
  evidence:
    description: A file to write the evidence record to, outside the candidate's checkout.
  evidence-recipient:
    description: The age public keys to seal the record to. Needed if the plan has hidden cases.
  sign-key:
    description: An Ed25519 private key, in PEM, that signs the verdict.
  attestation:
    description: A file to write the signed verdict to.
  audience:
    description: Whom the attestation is for.
  nonce:
    description: A value from the attestation's reader.
  lifetime-secs:
    description: How long the attestation is valid.
    default: "3600"
  judge-url:
    description: An OpenAI-compatible API for the plan's judged groups. It gets their hidden inputs.
  judge-key:
    description: That API's key.
  shard:
    description: K/N, to run only that share of the cases. The step then writes a record, and gives no verdict.
  shard-folder:
    description: Where a shard writes its record. Without shard, the step merges all the files in there.
  shard-key:
    description: The secret, of at least 32 characters, that seals the shards' records.

outputs:
  verdict:
    description: VERIFIED, ORACLE_RED or CANNOT_VERIFY; in mode verify, SUITE_PASSED or SUITE_FAILED.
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
  image: Dockerfile.action # zizmor: ignore[unpinned-images] A file here, not an image in a registry.
  # With no arguments, it removes what the main step left in the engine if that was killed.
  post-entrypoint: /holdout
