#!/usr/bin/env bats
# roccv verify.

load helper

record() {
    photos tree/in a.png b.jpg sub/c.png
    roccv -q "$RANDOM_PIPELINE" tree/in --manifest tree/golden/m.jsonl "$@"
    m=tree/golden/m.jsonl
}

@test "a job verifies from anywhere, under any engine option, and nothing is written" {
    record --repeat 9 --seed 18446744073709551615 --color rgb --background 1:2:3 --dtype f32
    mv tree moved
    cd moved/in/sub
    before=$(find ../.. -printf '%p %T@\n')
    exits 0 verify ../../golden/m.jsonl --threads 3 --batch 2 --cpu scalar --no-fuse
    says "27 results as recorded"
    same "$(find ../.. -printf '%p %T@\n')" "$before"
}

@test "the CPU's manifest verifies on the GPU" {
    need_gpu
    record --device cpu
    exits 0 verify $m --device gpu
    says "on gpu"
}

@test "--root stands for the manifest's folder" {
    record
    cp $m alone.jsonl
    exits 1 verify alone.jsonl
    says "3 missing inputs" --root
    exits 0 verify alone.jsonl --root tree/golden
    exits 2 verify alone.jsonl --root nowhere
}

@test "a changed result is told from a changed, missing or added input" {
    record --repeat 2
    sed -i '3s/"hash":"[0-9a-f]\{8\}/"hash":"00000000/' $m
    cp tree/in/a.png tree/in/b.jpg
    mv tree/in/sub/c.png tree/in/d.png
    exits 1 verify $m
    same "$(cut -d: -f1,2 <<<"$output")" "changed result: a.png, copy 1
changed input: b.jpg
added input: d.png
missing input: sub/c.png"
}

@test "a listed file that has gone is missing" {
    photos in a.png b.png
    printf 'in/%s\n' a.png b.png | roccv copy --files-from - --manifest m.jsonl
    rm in/b.png
    exits 1 verify m.jsonl
    same "$output" "missing input: in/b.png"
}

@test "inputs that share a name, or have an odd one, are told apart" {
    odd=$'caf\xe9 "seed":\n.png'
    photos one a.png "$odd"
    photos two b.png a.png
    roccv copy one two "one/$odd" -o all.npy --manifest m.jsonl
    exits 0 verify m.jsonl --outputs
    rm one/a.png
    exits 1 verify m.jsonl
    same "$output" "missing input: a.png"
}

@test "recorded failures must fail again, a stack's misfits too" {
    photos in a.png
    : >in/empty.png
    roccv resize=9 in/a.png -o in/small.png
    roccv resize=90 in/a.png -o in/large.png
    exits 1 copy in -o in/stack.npy --manifest m.jsonl --max-pixels 5000
    exits 0 verify m.jsonl --outputs
    says "1 result as recorded, 3 failures as recorded"
    sed -i 's/"max_pixels":5000/"max_pixels":18446744073709551615/' m.jsonl
    exits 1 verify m.jsonl
    prints "changed result: large.png: it no longer fails"
}

@test "a raised pixel limit is recorded" {
    roccv copy "$TINY" --manifest m.jsonl --max-pixels 9007199254740993
    grep -q '"max_pixels":9007199254740993' m.jsonl
    exits 0 verify m.jsonl
}

@test "--outputs checks files, in a folder that is no input" {
    photos in a.png b.bmp c.jpg d.png
    roccv flip in --color gray -o in/out --manifest m.jsonl
    exits 0 verify m.jsonl --outputs
    says "4 outputs as recorded"
    cp in/out/d.png in/out/a.png
    rm in/out/c.jpg
    truncate -s 50 in/out/d.png
    exits 0 verify m.jsonl
    exits 1 verify m.jsonl --outputs
    prints "changed output: in/out/a.png" "missing output: in/out/c.jpg" "in/out/d.png: the file is truncated"
}

@test "--outputs names a stack's changed row" {
    roccv 'normalize|layout=chw' "$TINY,count=3" -o s.npy --manifest m.jsonl
    exits 0 verify m.jsonl --outputs
    printf 'oops' | dd of=s.npy bs=1 seek=20000 conv=notrunc
    exits 1 verify m.jsonl --outputs
    same "$output" "changed output: s.npy, row 1 (photo-40x30-c3-u8-00001)"
}

@test "a manifest saved by Windows reads the same" {
    record --seed 9007199254740993
    { printf '\xef\xbb\xbf' && sed 's/":/" : /g; s/$/\r/' $m && printf '\r\n'; } >tree/golden/w.jsonl
    exits 0 verify tree/golden/w.jsonl
    says "3 results as recorded"
}

@test "a damaged manifest is status 2, with the cause" {
    record
    refused() { "${@:2}" $m >bad.jsonl && exits 2 verify bad.jsonl && says "$1"; }
    refused "bad.jsonl:4: the manifest is truncated" head -c -20
    refused "truncated: it has 2 results" head -n 3
    refused "empty" head -n 0
    refused "not a manifest" tail -n 2
    refused "needs a newer roccv" sed 's/_manifest":1/_manifest":2/'
    refused "bad.jsonl:3: the manifest is damaged" sed '3s/^/<<<<<<< /'
    refused '"hash" must be' sed '2s/"hash":"./"hash":"/'
    refused '"seed" must be' sed 's/"seed":0/"seed":1e3/'
    refused "unknown stage" sed '1s/rrc/warp9/'
    refused "second manifest" cat $m
    refused "UTF-16" iconv -t UTF-16
}

@test "the worked example passes a right kernel, and catches a wrong one" {
    example=$BATS_TEST_DIRNAME/../examples/golden-kernel
    PATH=$(dirname "$ROCCV"):$PATH
    "$example/generate"
    cc -o right "$example/blur.c"
    cc -o wrong -DREPLICATE_BORDER "$example/blur.c"
    "$example/check" ./right
    ends 1 "$example/check" ./wrong
    prints "noise-33x17-c3-f32-00000.raw: " " ulp; the worst is at" "all lie within 1 of the border"
    [[ -s diff-f32/index.html ]]
    grep -q "<failure" u8.xml
}
