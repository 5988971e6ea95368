#!/usr/bin/env bats
# The manual describes the program as it is.

@test "docs/stages.md is what the stage table gives" {
    "$BATS_TEST_DIRNAME/../scripts/write-stage-list" "$BATS_TEST_TMPDIR/stages.md"
    diff "$BATS_TEST_DIRNAME/../docs/stages.md" "$BATS_TEST_TMPDIR/stages.md"
}
