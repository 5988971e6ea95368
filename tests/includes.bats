#!/usr/bin/env bats
# The check that includes run one way, on small trees that keep and break each rule.

load helper

plant_tree() {
    mkdir -p cli lib/io kernels
    printf '#include "cli/options.h"\n#include "lib/roccv.h"\n' >cli/main.c
    printf '#include <setjmp.h>\n#include "kernels/image.h"\n' >lib/io/jpeg.c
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
}

@test "setjmp outside lib/io is named" {
    refuses lib/a.c '#include <setjmp.h>'
    refuses cli/a.c 'longjmp(escape, 1);'
}
