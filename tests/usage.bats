#!/usr/bin/env bats
# Help, exit statuses, and the commands that only describe.

load helper

@test "--help names every command, and each has its own" {
    for command in run bench verify compare preview stats explain ops devices; do
        exits 0 --help
        prints "  $command "
        exits 0 "$command" --help
        prints "Usage: roccv $command"
        exits 0 help "$command"
        prints "Usage: roccv $command"
    done
    exits 2 verfy golden.jsonl
    says "'roccv --help' lists them"
}

@test "--version" {
    exits 0 --version
    [[ $output =~ ^roccv\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "a wrong command line is status 2, says why, and writes nothing" {
    mkdir -p here/empty && cd here
    refused() { exits 2 "${@:2}" && says "$1" && same "$output" ""; }
    refused Usage
    refused --colour copy "$TINY" -o out --colour rgb
    refused "--threads must be a whole number" copy "$TINY" -o out --threads 0
    refused "--seed must be" copy "$TINY" -o out --seed -1
    refused "--seed must be" copy "$TINY" -o out --seed 18446744073709551616
    refused "auto, cpu, gpu or gpu:N" copy "$TINY" -o out --device tpu
    refused "cannot go with --device cpu" copy "$TINY" -o out --device cpu --decode gpu
    refused "R:G:B" copy "$TINY" -o out --background 1:2:256
    refused "nowhere.png: No such file" copy "$TINY" nowhere.png -o out
    refused "The pipeline comes before the inputs" empty copy -o out
    refused "no inputs" copy -o out
    refused "no inputs" copy empty -o out
    refused "nothing would be written" copy "$TINY"
    same "$(ls -A)" empty
}

@test "options go anywhere, in any GNU spelling" {
    roccv rcrop=8 "$TINY" -o a.npy --seed 7
    roccv run --seed=7 -qob.npy -- rcrop=8 "$TINY"
    cmp a.npy b.npy
}

@test "--device gpu without one is status 3, and auto goes on" {
    export ROCCV_GPU_MODULE=$PWD/none.so
    exits 3 copy "$TINY" -o out.npy --device gpu
    says GPU
    [[ ! -e out.npy ]]
    exits 3 copy "$TINY" -o out.npy --decode gpu
    exits 0 copy "$TINY" -o out.npy --device auto
    exits 0 devices
    prints none.so
}

@test "a full disk is status 3" {
    exits 3 copy "$TINY" -o /dev/full
    says "No space left"
}

@test "ops lists the stages, and describes one" {
    exits 0 ops
    prints Resizing: resize normalize imagenet-train
    exits 0 ops GAUSS
    prints sigma gauss=
    exits 0 ops @imagenet-val
    prints "resize=256|ccrop=224"
    exits 2 ops gaus
    says "did you mean 'gauss'"
    exits 0 ops --json
    prints_json 'length > 10 and all(.name and .family and .summary and .arguments and .example)'
}

@test "explain shows the shape after each stage" {
    exits 0 explain 'resize=20|ccrop=16|normalize|layout=chw' synth:photo,size=80x40
    prints "80x40x3 u8" "40x20x3 u8" "16x16x3 u8" "16x16x3 f32 chw"
}

@test "explain and bench pad to the largest image, as a run does" {
    wide_and_tall=synth:noise,size=64x1:1x64,channels=1
    exits 0 explain padstack $wide_and_tall
    prints "64x64x1 u8"
    exits 0 bench padstack $wide_and_tall --device cpu --batch 2 --steps 1 --json bench.json
    jq -e '.results[0] | .gb_per_s * 1e9 / .images_per_s / (64 + 64 * 64) - 1 | fabs < 0.01' bench.json
}

@test "an output below a file is status 2, not a failure of each input" {
    touch file
    for name in folder x.png x.npy; do
        exits 2 copy "$TINY" -o "file/$name"
        says "Not a directory"
    done
}

@test "a reader that leaves early leaves no temporary behind" {
    mkdir out
    env --default-signal=PIPE "$ROCCV" crop=2 synth:noise,size=1,count=100000 -o out/x.npy 2>&1 |
        head -c 0
    same "$(ls -A out)" ""
}
