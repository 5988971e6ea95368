#!/usr/bin/env bats
# The main job: the same bytes everywhere, and what a run says of itself.

load helper

MIXED=synth:photo,size=40x30:67x91,count=3

@test "the seed decides the draws" {
    photos in a.png
    roccv "$RANDOM_PIPELINE" in -o default.npy
    for seed in 0 1 4294967296; do
        roccv "$RANDOM_PIPELINE" in -o $seed.npy --seed $seed
    done
    cmp default.npy 0.npy
    ends 1 cmp 0.npy 1.npy
    ends 1 cmp 0.npy 4294967296.npy
}

@test "adding a file changes no other file's draws" {
    photos in b.png c.jpg
    roccv "$RANDOM_PIPELINE" in --manifest before.jsonl
    cp in/b.png in/a.png
    roccv "$RANDOM_PIPELINE" in --manifest after.jsonl
    same "$(tail -n 2 after.jsonl)" "$(tail -n 2 before.jsonl)"
    same "$(results .hash after.jsonl | sort -u | wc -l)" 3
}

@test "--repeat makes adjacent, different draws, whatever their number" {
    photos in a.png b.png
    roccv "$RANDOM_PIPELINE" in --repeat 2 -o two.npy --manifest two.jsonl
    same "$(results '"\(.row):\(.input):\(.copy)"' two.jsonl | xargs)" "0:a.png:0 1:a.png:1 2:b.png:0 3:b.png:1"
    roccv "$RANDOM_PIPELINE" in --repeat 10 --manifest ten.jsonl
    same "$(results .hash ten.jsonl | sort -u | wc -l)" 20
    same "$(results 'select(.copy < 2) | .hash' ten.jsonl)" "$(results .hash two.jsonl)"
}

@test "a replay gives the same bytes under any seed" {
    photos in a.jpg
    roccv "$RANDOM_PIPELINE" in --repeat 4 --seed 5 --manifest m.jsonl
    for replay in $(results .replay m.jsonl); do
        roccv "$replay" in --seed 99 --manifest again.jsonl
        results .hash again.jsonl >>replayed
    done
    same "$(cat replayed)" "$(results .hash m.jsonl)"
}

@test "threads, batch, instruction set and fusion change no byte" {
    roccv "$RANDOM_PIPELINE" $MIXED -o plain.npy --threads 1 --cpu scalar --no-fuse
    for option in --threads=3 --batch=1 --cpu={scalar,portable,avx2,avx512} --no-fuse; do
        roccv "$RANDOM_PIPELINE" $MIXED -o other.npy "$option"
        cmp plain.npy other.npy
    done
}

@test "the GPU changes no byte" {
    need_gpu
    roccv "$RANDOM_PIPELINE" $MIXED -o cpu.npy --device cpu
    for option in --batch=4 --no-fuse; do
        exits 0 "$RANDOM_PIPELINE" $MIXED -o gpu.npy --device gpu "$option"
        says "on gpu"
        cmp cpu.npy gpu.npy
    done
}

@test "the recipe for GNU parallel gives each GPU a shard" {
    need_gpu
    command -v parallel >/dev/null || skip "GNU parallel is not installed"
    roccv "$RANDOM_PIPELINE" $MIXED -o "one/it's-%d.tar" --shard-size 2 --device cpu
    HOME=$PWD ROCCV=$ROCCV ends 0 "$BATS_TEST_DIRNAME/../examples/cluster/each-gpu" \
        "$RANDOM_PIPELINE" $MIXED -o "each/it's-%d.tar" --shard-size 2
    prints gpu:0 "on gpu"
    diff -r one each
}

@test "the report has its keys" {
    exits 0 "$RANDOM_PIPELINE" $MIXED --device cpu --report -
    prints_json '.roccv_report == 1 and .version and .machine and .pipeline == env.RANDOM_PIPELINE
        and .device == "cpu" and .images == 6 and .failed == 0 and .seconds > 0 and .images_per_s > 0
        and .batch_ms.p50 > 0 and .batch_ms.p95 >= .batch_ms.p50 and .peak_memory_bytes > 0
        and (.steps | all(.name and .device and .seconds >= 0) and any(.name == "decode"))'
}

@test "a run ends with one line on stderr, unless it is quiet" {
    exits 0 ccrop=8 $MIXED -o out.npy --device cpu
    says "6 images, 8x8x3 u8, on cpu" images/s
    same "$output" ""
    ends 0 roccv ccrop=8 $MIXED -o out.npy
    same "${#lines[@]}" 1
    ends 0 roccv ccrop=8 $MIXED -o out.npy --quiet
    same "$output" ""
}

@test "a terminal gets a progress bar" {
    # The bar waits for a run to prove slow, and a late input makes it so.
    photos . a.png
    mkfifo late.png
    { sleep 0.3 && cat a.png; } >late.png 3>&- &
    printf 'late.png\na.png\n' >list
    ends 0 script -qec "'$ROCCV' copy --files-from list -o out --threads 1" /dev/null
    prints "[############............] 1/2" " left" "2 images"
}

@test "a bad file is named and skipped, with status 1" {
    photos in a.jpg c.jpg
    head -c 700 in/a.jpg >in/b.jpg
    exits 1 copy in -o out
    says "in/b.jpg" truncated "1 failed"
    same "$(LC_ALL=C ls -A out)" $'.roccv-done\n.roccv-settings.json\na.jpg\nc.jpg'
}

@test "an interrupted run leaves nothing half-written, and the old output whole" {
    mkdir out && echo old >out/stack.npy
    env --default-signal=INT "$ROCCV" 'gauss=9|resize=1x1' synth:noise,size=256x256 --repeat 1000000 \
        -o out/stack.npy --manifest out/m.jsonl 3>&- &
    until [[ $(find out -type f | wc -l) == 3 ]]; do
        kill -0 $! && sleep 0.02 || return
    done
    kill -INT $!
    wait $! || died=$?
    same "$died" 130
    same "$(ls -A out) $(cat out/stack.npy)" "stack.npy old"
}
