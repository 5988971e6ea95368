#!/usr/bin/env bats
# The check that includes run one way, on small trees that keep and break each rule.

load helper

plant_tree() {
    mkdir -p cli lib/{roccv,base,codec,sink,engine} kernels/ref
    printf '#include "cli/options.h"\n#include "lib/roccv.h"\n#include "lib/roccv/a.h"\n' >cli/main.c
    printf '#include <setjmp.h>\n#include "kernels/image.h"\n' >lib/codec/jpeg.c
    printf '#include "kernels/image.h"\n' >lib/roccv.h
    printf '#include "lib/%s"\n' roccv.h base/error.h codec/jpeg/jpeg.h sink/sink.h >lib/sink/sink.c
}

# refuses FILE LINE
refuses() {
    plant_tree
    echo "$2" >"$1"
    run "$BATS_TEST_DIRNAME/../scripts/check-includes" .
    rm "$1"
    [[ $status == 1 && ${lines[0]} == "$1:1:$2" ]]
}

@test "includes that run one way pass" {
    plant_tree
    "$BATS_TEST_DIRNAME/../scripts/check-includes" .
}

@test "an include against the direction is named" {
    refuses cli/a.c '#include "lib/base/error.h"'
    refuses cli/a.h '#include "kernels/image.h"'
    refuses lib/a.c '#include "../cli/options.h"'
    refuses kernels/a.hip '#include "lib/roccv.h"'
    refuses kernels/a.h '#  include <cli/options.h>'
    refuses kernels/ref/a.c '#include "kernels/cpu/simd.h"'
}

@test "within lib, a folder includes only those before it" {
    refuses lib/base/a.c '#include "lib/codec/codec.h"'
    refuses lib/sink/a.h '#include "lib/engine/job.h"'
    refuses lib/sink/a.h '#include "../engine/job.h"'
    refuses lib/roccv.h '#include "lib/base/error.h"'
    refuses lib/roccv/a.h '#include "lib/base/error.h"'
}

@test "a folder with no place in the order is named" {
    plant_tree
    mkdir lib/misc
    run "$BATS_TEST_DIRNAME/../scripts/check-includes" .
    [[ $status == 1 && $output == "lib/misc has no place in the order of folders" ]]
}

@test "setjmp outside lib/codec is named" {
    refuses lib/a.c '#include <setjmp.h>'
    refuses cli/a.c 'longjmp(escape, 1);'
}
