# shellcheck shell=bash
# shellcheck disable=SC2154 # bats' run sets status and output
# What the command-line tests share. Each test starts in an empty folder.
# Ubuntu 22.04 has bats 1.2, which gives a test no folder, and whose `run` takes no options.

ROCCV=$(realpath "${ROCCV:-$BATS_TEST_DIRNAME/../build/roccv}")
export TINY=synth:photo,size=40x30
export RANDOM_PIPELINE='resize=24|rrc=16|flip=h,p=0.5|bc=0.2,0.2|gauss=3,sigma=0.1..2|normalize'

# Verdicts on an untried GPU are neither taken from the user's cache nor left there.
export XDG_CACHE_HOME=$BATS_RUN_TMPDIR/cache

setup() {
    SCRATCH=$(mktemp -d)
    mkdir "$SCRATCH/test"
    cd "$SCRATCH/test" || return
}

teardown() {
    rm -rf "$SCRATCH"
}

roccv() {
    "$ROCCV" "$@"
}

# ends STATUS COMMAND...
ends() {
    run "${@:2}"
    ((status == $1)) || { printf 'status %d, not %d:\n%s\n' "$status" "$1" "$output"; return 1; }
}

errors_apart() {
    "$@" 2>"$SCRATCH/stderr"
}

# exits STATUS ARGUMENT...: of roccv, with its messages in $stderr
exits() {
    ends "$1" errors_apart "$ROCCV" "${@:2}" || { cat "$SCRATCH/stderr"; return 1; }
    stderr=$(<"$SCRATCH/stderr")
}

# holds TEXT PART...
holds() {
    local part
    for part in "${@:2}"; do
        [[ $1 == *"$part"* ]] || { printf 'no "%s" in:\n%s\n' "$part" "$1"; return 1; }
    done
}

prints() { holds "$output" "$@"; }
says() { holds "$stderr" "$@"; }
prints_json() { jq -e "$1" <<<"$output"; }

# same ACTUAL EXPECTED
same() {
    diff <(printf '%s\n' "$1") <(printf '%s\n' "$2")
}

# results FILTER MANIFEST
results() {
    jq -r "select(.input) | $1" "$2"
}

# photos FOLDER NAME...: a different small picture under each name
photos() {
    local name seed=0
    for name in "${@:2}"; do
        roccv -q copy "$TINY" --seed $((++seed)) -o "$1/$name"
    done
}

# A module that is asked for must work: only a machine without any may skip.
need_gpu() {
    [[ -n ${ROCCV_GPU_MODULE:-} || $(roccv devices) == *gpu:0* ]] || skip "no GPU or shim"
}
