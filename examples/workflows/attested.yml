# After each merge: a verdict signed with your own key, GitHub's attestation of the report, and a sealed record.
name: attested

on:
  push:
    branches: [main]

permissions: {}

# Git 3 makes new repositories with reftables, which holdout cannot read, and with SHA-256.
env:
  GIT_DEFAULT_REF_FORMAT: files
  GIT_DEFAULT_HASH: sha1

jobs:
  oracle:
    name: oracle
    runs-on: ubuntu-24.04
    environment: holdout
    permissions:
      contents: read
      id-token: write # for actions/attest to sign
      attestations: write # and to store what it signed
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: candidate
          persist-credentials: false
      - id: holdout
        uses: OWNER/holdout@0000000000000000000000000000000000000000 # a release's commit
        with:
          manifest: candidate/.github/plan.yaml.age
          sha256: "0000000000000000000000000000000000000000000000000000000000000000" # the plan's pin
          plan-key: ${{ secrets.HOLDOUT_PLAN_KEY }}
          check-name: ""
          pull: true
          sign-key: ${{ secrets.HOLDOUT_SIGN_KEY }}
          attestation: verdict.dsse.json
          audience: deploy
          evidence: evidence.age
          evidence-recipient: age1… # the plan's owner
      # It takes only a file as its subject, and runs only after VERIFIED.
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: ${{ steps.holdout.outputs.report }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: holdout
          path: |
            ${{ steps.holdout.outputs.report }}
            verdict.dsse.json
            evidence.age
