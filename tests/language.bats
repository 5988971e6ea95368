#!/usr/bin/env bats
# The pipeline language: what it reads, what it draws, and what it says of a mistake.

load helper

# reads_as TYPED EXPANDED
reads_as() {
    exits 0 explain "$1"
    same "${lines[0]}" "$2"
}

# mistake PIPELINE MARKER CAUSE, with the marker written under the pipeline
mistake() {
    exits 2 "$1" "$TINY" -o out
    says "$3" $'\n'"  $1"$'\n'"  $2"
    [[ ! -e out ]]
}

# drawn PIPELINE: the replays of 200 draws
drawn() {
    roccv -q "$1" synth:noise,size=4x4 --repeat 200 --manifest drawn.jsonl
    results .replay drawn.jsonl
}

@test "spaces, letter case and quotes don't matter" {
    reads_as ' Resize = 64X48 , FILTER = "Cubic" |  flip ' 'resize=64x48,filter=cubic|flip'
    reads_as 'normalize = 0.1 : .2 : 3e-1 , 1' 'normalize=0.1:0.2:0.3,1'
}

@test "a positional argument may be given by its key, and a size is width first" {
    roccv resize=12x8 "$TINY" -o a.npy --manifest m.jsonl
    roccv resize=size=12x8 "$TINY" -o b.npy
    cmp a.npy b.npy
    same "$(results '.shape | tostring' m.jsonl)" '[8,12,3]'
}

@test "presets expand in place" {
    reads_as @imagenet-train \
        'resize=256|rrc=224|flip=h,p=0.5|bc=0.2,0.2|gauss=3,sigma=0.1..2|normalize|layout=chw'
    reads_as 'flip|@imagenet-val|convert=f16' 'flip|resize=256|ccrop=224|normalize|layout=chw|convert=f16'
}

@test "a pipeline file reads the same however it was saved" {
    printf '# mine\nresize=32 # short side\n\nflip=v | gauss=3\n' >'my clean.pipe'
    printf '\xef\xbb\xbf# mine\r\nresize=32 # short side\r\n\r\nflip=v | gauss=3\r\n\r\n' >windows.pipe
    printf '\tresize=32 |\r  flip=v\r| gauss=3' >bars.pipe
    for file in *.pipe; do
        reads_as "@./$file" 'resize=32|flip=v|gauss=3'
    done
}

@test "a fault in a pipeline file names the file and the cause" {
    printf '# mine\r\nflip\r\ngauss=4\r\n' >bad.pipe
    exits 2 explain @./bad.pipe
    says "./bad.pipe:3:" $'\n  gauss=4\n        ^'
    printf '\xff\xfef\0l\0i\0p\0' >wide.pipe
    exits 2 explain @./wide.pipe
    says "save it as UTF-8"
    echo @./loop.pipe >loop.pipe
    exits 2 explain @./loop.pipe
    says "include itself"
    printf '# to do\r\n\r\n' >empty.pipe
    exits 2 explain @./empty.pipe
    says "./empty.pipe holds no stages"
    exits 2 explain @./none.pipe
    says "No such file"
}

@test "an unknown name gets the nearest" {
    mistake 'flip|reszie=8' \
        '     ^~~~~~' "did you mean 'resize'"
    mistake 'gauss=3,sgima=1' \
        '        ^~~~~' "did you mean 'sigma'"
    mistake 'resize=8,filter=cubik' \
        '                ^~~~~' "did you mean 'cubic'"
    mistake '@imagenet-trian' \
        ' ^~~' "did you mean 'imagenet-train'"
}

@test "a wrong value gets its range" {
    mistake gauss=4 '      ^' "an odd number from 1 to 255"
    mistake gauss=257 '      ^~~' "an odd number from 1 to 255"
    mistake resize=8x0 '         ^' "from 1 to 65500"
    mistake flip=h,p=1.5 '         ^~~' "from 0 to 1"
    mistake normalize=0,0 '            ^' "above 0"
    mistake brightness=nan '           ^~~' "not 'nan'"
    mistake brightness=2..1 '           ^~~~' "write 1..2"
    mistake normalize=1:2 '          ^~~' "has 2 values"
}

@test "a mistake of form is pointed at" {
    mistake 'flip||flip' '     ^' "a stage is missing"
    mistake 'resize=' '       ^' "a value is missing"
    mistake 'resize' '^~~~~~' "needs its size"
    mistake 'resize 8' '       ^' "expected '|'"
    mistake 'flip=h,v' '       ^' "takes 1 argument"
    mistake 'flip=h,axis=v' '       ^~~~' "given twice"
    mistake 'gauss=sigma=1,3' '              ^' "must come before"
    mistake 'flip="h' '     ^' "never closed"
    mistake 'normalize=p=0.5' '          ^~~~~' "cannot take p"
}

@test "one argument too many gets the form that was meant" {
    mistake resize=64,48 '          ^~' "a size is written WIDTHxHEIGHT"
    mistake normalize=.5,.4,.3 '                ^~' "a list is written 1:2:3"
    mistake resize=64,cubic '          ^~~~~' "write filter=cubic"
    mistake equalize=luma '         ^~~~' "write on=luma"
}

@test "a pipeline has at most 256 stages" {
    longest=$(printf 'flip|%.0s' {1..255})flip
    roccv "$longest" "$TINY" -o a.npy
    roccv copy "$TINY" -o b.npy
    cmp a.npy b.npy
    exits 2 explain "$longest|flip"
    says "at most 256 stages"
}

@test "ranges are drawn over their whole length, as odd or whole numbers where needed" {
    same "$(drawn gauss=3..7 | grep -o '^gauss=[0-9.]*' | sort -u | xargs)" "gauss=3 gauss=5 gauss=7"
    same "$(drawn resize=2..4 | grep -o '^resize=[0-9.]*' | sort -u | xargs)" "resize=2 resize=3 resize=4"
    drawn brightness=1..2 | cut -d= -f2 |
        jq -se 'min >= 1 and min < 1.1 and max > 1.9 and max <= 2 and (add / length - 1.5 | fabs) < 0.1'
}

@test "p is the share of draws that get the stage" {
    same "$(drawn flip=h,p=0 | sort -u)" copy
    same "$(drawn flip=h,p=1 | sort -u)" flip=h
    flipped=$(drawn flip=h,p=0.25 | grep -c flip)
    ((flipped > 25 && flipped < 75))
}
