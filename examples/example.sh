# shellcheck shell=bash
# What the examples' run scripts share. Sourcing it copies the example's project/ into a temporary git repository.

set -euo pipefail
shopt -s inherit_errexit

example=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$example/../.." && pwd)

if [[ -z ${HOLDOUT:-} ]]; then
  (cd "$root" && cargo build --locked --target-dir "${CARGO_TARGET_DIR:-target}")
  HOLDOUT=$(cd "$root" && realpath "${CARGO_TARGET_DIR:-target}/debug/holdout")
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
repository=$scratch/repository
# A plan holds the answers, so it lives outside the repository that it judges.
plan=$scratch/plan.yaml

say() {
  printf '\n== %s\n' "$*" >&2
}

fail() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

# The engine that holdout uses, whatever DOCKER_HOST says.
engine() {
  docker --host "${HOLDOUT_ENGINE:-unix:///var/run/docker.sock}" "$@"
}

# Without the user's settings and a calling hook's variables, which could sign, convert or redirect the commit.
project_git() {
  env -i PATH="$PATH" GIT_CONFIG_NOSYSTEM=1 \
    git -C "$repository" -c user.name=Example -c user.email=example@example.invalid "$@"
}

# extend_image NAME BASE FOLDER prints the pinned reference of BASE with FOLDER's files laid over its root.
# It stands in for a registry's image that has a compiler.
extend_image() {
  local name=$1 base=${2#*@} layer=$scratch/layer.tar tag container status=0
  tar -C "$3" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX -cf "$layer" .
  # The tag is the digest of the inputs, which makes the engine the cache.
  tag=$name:$(cat - "$layer" <<<"$base" | sha256sum | cut -c -32)
  if ! engine image inspect "$tag" &>/dev/null; then
    container=$(engine create --network none "$base")
    { engine cp - "$container:/" <"$layer" && engine commit "$container" "$tag"; } >/dev/null || status=$?
    engine rm "$container" >/dev/null
    ((status == 0)) || fail "the image $name could not be made"
  fi
  engine image inspect --format "$name@{{.Id}}" "$tag"
}

# pin_plan IMAGE [DATABASE_IMAGE]: a local image's digest differs between machines, so plan.yaml leaves a blank for it.
pin_plan() {
  sed "s|LOCAL_IMAGE|$1|; s|LOCAL_DATABASE_IMAGE|${2:-}|" "$example/plan.yaml" >"$plan"
  pin=$(sha256sum <"$plan" | cut -d ' ' -f 1)
  say "The plan's pin is $pin"
}

# plant_bug FILE OLD NEW
plant_bug() {
  local text
  text=$(<"$repository/$1")
  [[ $text == *"$2"* ]] || fail "$1 does not hold the text to replace: $2"
  printf '%s\n' "${text/"$2"/"$3"}" >"$repository/$1"
  say "A pull request makes this change"
  project_git --no-pager diff --unified=1 >&2
}

# expect_verdict VERDICT [FLAG...] runs the oracle. Its view for people is on stderr, and its report on stdout.
expect_verdict() {
  local verdict=$1 report status=0
  local -A exit_codes=([VERIFIED]=0 [ORACLE_RED]=1)
  shift
  say "This should be $verdict"
  report=$("$HOLDOUT" oracle --manifest "$plan" --sha256 "$pin" --cwd "$repository" "$@") || status=$?
  [[ $status == "${exit_codes[$verdict]}" && $report == *"\"verdict\":\"$verdict\""* ]] ||
    fail "expected $verdict, but holdout exited with $status and reported $report"
}

cp -R "$example/project" "$repository"
project_git init --quiet --initial-branch=main
project_git add --all
project_git commit --quiet --message "Add the project"
