# shellcheck shell=bash
# Progress, failure and waiting.

CURRENT_STEP=Preparing

step() {
  CURRENT_STEP=$*
  printf '\n==> [%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$CURRENT_STEP" >&2
}

die() {
  echo "dev/e2e: $*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

# within SECONDS CLAIM COMMAND...: repeats the command until it succeeds. `set -e` does not reach into it.
within() {
  local limit=$1 claim=$2 start=$SECONDS printed
  shift 2
  until printed=$("$@" 2>&1); do
    ((SECONDS - start < limit)) || die "not true within $limit s: $claim"$'\n'"\$ $*"$'\n'"$printed"
    sleep 0.3
  done
  echo "ok: $claim ($((SECONDS - start)) s)" >&2
}

# check CLAIM COMMAND...: the command must succeed at the first try.
check() { within 0 "$@"; }

# prints PATTERN COMMAND...: whether the command succeeds and all of its output matches the glob.
prints() {
  local pattern=$1 printed
  shift
  printed=$("$@") || return
  echo "wanted '$pattern', got '$printed'"
  # shellcheck disable=SC2053
  [[ $printed == $pattern ]]
}
