# The reusable workflow: other repositories call this. docs/github.md shows how.
name: holdout

on:
  workflow_call:
    inputs:
      manifest:
        description: The plan's path in plan-repository.
        type: string
        required: true
      sha256:
        description: The SHA-256 that the plan must have, in clear.
        type: string
        required: true
      plan-repository:
        description: OWNER/NAME of the repository with the plan. The default is the caller's, where it must be sealed or public.
        type: string
      plan-ref:
        description: The branch, tag or commit with the plan. The default is that repository's protected or default branch.
        type: string
      branch:
        description: The protected branch. The default is the repository's default branch.
        type: string
      environment:
        description: The environment that holds the secrets. Limit it to the default branch.
        type: string
      app-id:
        description: The ID of a GitHub App to post as.
        type: string
      check-name:
        description: The check run's name. Empty posts none.
        type: string
        default: holdout
      mode:
        description: oracle, or verify for the plan's suite. To require both, call this workflow from two jobs.
        type: string
        default: oracle
      runtime:
        description: The container runtime, such as runsc, where the runner's engine has it.
        type: string
      shards:
        description: How many runners share the cases, from 1 to 16. More than one need HOLDOUT_SHARD_KEY.
        type: number
        default: 1
      judge-url:
        description: An OpenAI-compatible API for the plan's judged groups.
        type: string
      commit-status:
        description: Whether to post a commit status too.
        type: boolean
        default: false
      comment:
        description: Whether to keep the summary in one comment on the pull request. That needs pull-requests write.
        type: boolean
        default: false
      pull:
        description: Whether to pull the plan's image. A fresh runner has none.
        type: boolean
        default: true
      registry-username:
        description: The user to pull the plan's image as.
        type: string
      submodules:
        description: Whether to check the candidate's submodules out, from whatever addresses it names.
        type: boolean
        default: false
      lfs:
        description: Whether to fetch the candidate's Git LFS files.
        type: boolean
        default: false
      runs-on:
        description: The runner's label. It must be a new machine for each job.
        type: string
        default: ubuntu-24.04
    secrets:
      HOLDOUT_PLAN_KEY:
        description: The age identity that opens a sealed plan.
      HOLDOUT_PLAN_TOKEN:
        description: A token that may read plan-repository.
      HOLDOUT_SOURCE_TOKEN:
        description: A token that may read holdout's own repository, if that is a private or internal copy.
      HOLDOUT_APP_PRIVATE_KEY:
        description: The App's private key.
      HOLDOUT_SHARD_KEY:
        description: The secret that seals the shards' records.
      HOLDOUT_JUDGE_KEY:
        description: The key of judge-url.
      HOLDOUT_REGISTRY_PASSWORD:
        description: The password or token of registry-username.
      HOLDOUT_PACKAGE_LOGINS:
        description: The logins for the sources of the plan's dependencies.
    outputs:
      verdict:
        description: VERIFIED, ORACLE_RED or CANNOT_VERIFY.
        value: ${{ jobs.oracle.outputs.verdict }}
      planned:
        description: The number of cases that count.
        value: ${{ jobs.oracle.outputs.planned }}
      completed:
        description: The number whose answer was compared.
        value: ${{ jobs.oracle.outputs.completed }}
      passed:
        description: The number that were right.
        value: ${{ jobs.oracle.outputs.passed }}

# Git 3 makes new repositories with reftables, which holdout cannot read, and with SHA-256.
env:
  GIT_DEFAULT_REF_FORMAT: files
  GIT_DEFAULT_HASH: sha1

jobs:
  # Both jobs take the caller's permissions: asking for one that the caller lacks would stop the workflow from starting.
  shard:
    if: inputs.shards > 1
    strategy:
      fail-fast: false
      matrix:
        # An expression cannot count, so the numbers up to N are looked up.
        number: >-
          ${{ fromJSON('[[], [1], [1,2], [1,2,3], [1,2,3,4], [1,2,3,4,5], [1,2,3,4,5,6], [1,2,3,4,5,6,7], [1,2,3,4,5,6,7,8],
          [1,2,3,4,5,6,7,8,9], [1,2,3,4,5,6,7,8,9,10], [1,2,3,4,5,6,7,8,9,10,11],
          [1,2,3,4,5,6,7,8,9,10,11,12], [1,2,3,4,5,6,7,8,9,10,11,12,13], [1,2,3,4,5,6,7,8,9,10,11,12,13,14],
          [1,2,3,4,5,6,7,8,9,10,11,12,13,14,15], [1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16]]')[inputs.shards] }}
    runs-on: ${{ inputs.runs-on }}
    environment: ${{ inputs.environment }}
    steps:
      # Given empty values, the checkout would be the caller's, and the last step would run the pull request's own
      # action. So where GitHub does not supply them, they name something that cannot exist.
      - &holdout
        name: Check out holdout, at this workflow's commit
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository || 'this server has no job.workflow_repository' }}
          ref: ${{ job.workflow_sha || 'this server has no job.workflow_sha' }}
          token: ${{ secrets.HOLDOUT_SOURCE_TOKEN || github.token }}
          path: holdout
          persist-credentials: false
      - &candidate
        name: Check out the candidate
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: >-
            ${{ github.event.pull_request.head.sha || github.event.workflow_run.head_sha
            || github.event.merge_group.head_sha || github.sha }}
          path: candidate
          submodules: ${{ inputs.submodules && 'recursive' }}
          lfs: ${{ inputs.lfs }}
          persist-credentials: false
          # A fork's code is never run here, only in holdout's containers, which hold no secret.
          allow-unsafe-pr-checkout: true # zizmor: ignore[unsafe-checkout]
      - &base
        name: Check out the base
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: refs/heads/${{ inputs.branch || github.event.repository.default_branch }}
          path: base
          persist-credentials: false
      - &plan
        name: Check out the plan
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ inputs.plan-repository || github.repository }}
          ref: >-
            ${{ inputs.plan-ref
            || !inputs.plan-repository && format('refs/heads/{0}', inputs.branch || github.event.repository.default_branch)
            || '' }}
          token: ${{ secrets.HOLDOUT_PLAN_TOKEN || github.token }}
          path: trusted
          persist-credentials: false
      - name: Run a share of the plan
        # The first step put it there. The `$/` form needs a newer runner, and actionlint does not know it.
        uses: ./holdout # zizmor: ignore[self-repository]
        with:
          shard: ${{ matrix.number }}/${{ inputs.shards }}
          shard-folder: shards
          shard-key: ${{ secrets.HOLDOUT_SHARD_KEY }}
          manifest: trusted/${{ inputs.manifest }}
          sha256: ${{ inputs.sha256 }}
          candidate: candidate
          base: base
          branch: ${{ inputs.branch }}
          mode: ${{ inputs.mode }}
          runtime: ${{ inputs.runtime }}
          pull: ${{ inputs.pull }}
          plan-key: ${{ secrets.HOLDOUT_PLAN_KEY }}
          # A shard posts nothing. It only reads the App's earlier checks.
          app-id: ${{ inputs.app-id }}
          app-private-key: ${{ secrets.HOLDOUT_APP_PRIVATE_KEY }}
          check-name: ${{ inputs.check-name }}
          registry-username: ${{ inputs.registry-username }}
          registry-password: ${{ secrets.HOLDOUT_REGISTRY_PASSWORD }}
          package-logins: ${{ secrets.HOLDOUT_PACKAGE_LOGINS }}
      - name: Hand the record on
        # A record that holds a fault lets the merge name it.
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: holdout-shard-${{ matrix.number }}-of-${{ inputs.sha256 }}
          path: shards
          overwrite: true
          retention-days: 1

  # A skipped job passes a required check, so this one runs whatever became of the shards.
  oracle:
    name: oracle
    needs: shard
    if: always()
    runs-on: ${{ inputs.runs-on }}
    environment: ${{ inputs.environment }}
    outputs:
      verdict: ${{ steps.holdout.outputs.verdict }}
      planned: ${{ steps.holdout.outputs.planned }}
      completed: ${{ steps.holdout.outputs.completed }}
      passed: ${{ steps.holdout.outputs.passed }}
    steps:
      - *holdout
      - *candidate
      - *base
      - *plan
      - name: Fetch the shards' records
        if: inputs.shards > 1
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: holdout-shard-*-of-${{ inputs.sha256 }}
          merge-multiple: true
          path: shards
      - name: Run the plan
        id: holdout
        uses: ./holdout # zizmor: ignore[self-repository]
        with:
          manifest: trusted/${{ inputs.manifest }}
          sha256: ${{ inputs.sha256 }}
          candidate: candidate
          base: base
          branch: ${{ inputs.branch }}
          check-name: ${{ inputs.check-name }}
          mode: ${{ inputs.mode }}
          runtime: ${{ inputs.runtime }}
          commit-status: ${{ inputs.commit-status }}
          comment: ${{ inputs.comment }}
          pull: ${{ inputs.pull }}
          plan-key: ${{ secrets.HOLDOUT_PLAN_KEY }}
          app-id: ${{ inputs.app-id }}
          app-private-key: ${{ secrets.HOLDOUT_APP_PRIVATE_KEY }}
          registry-username: ${{ inputs.registry-username }}
          registry-password: ${{ secrets.HOLDOUT_REGISTRY_PASSWORD }}
          package-logins: ${{ secrets.HOLDOUT_PACKAGE_LOGINS }}
          judge-url: ${{ inputs.judge-url }}
          judge-key: ${{ secrets.HOLDOUT_JUDGE_KEY }}
          shard-folder: ${{ inputs.shards > 1 && 'shards' || '' }}
          shard-key: ${{ secrets.HOLDOUT_SHARD_KEY }}
