#compdef roccv
# Zsh completion for roccv. The words come from the program itself, so they are never out of date.

local program=${~words[1]} command=run
local -a commands options operands

_roccv_pipeline() {
    local -a stages=(${(f)"$($program ops | sed -nE 's/^([a-z0-9]+) +/\1:/p; s/^  (@[^ ]+) +/\1:/p')"})
    compset -P '*\|' || (( ! $#commands )) || _describe -t commands command commands
    _describe -t stages stage stages -S ''
}

commands=(${(f)"$($program --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) +/\1:/p')"})
if (( CURRENT > 2 && ${commands[(I)${(b)words[2]}:*]} )); then
    command=$words[2]
    shift words
    (( CURRENT-- ))
    commands=()
fi

local line help
for line in ${(f)"$($program $command --help)"}; do
    [[ $line =~ '^  ((-.), |    )(--[^ ]+) ([^ ]*) +(.*)' ]] || continue
    help="[${match[5]//[][]/}]${match[4]:+:${match[4]//:/\\:}:_files}"
    options+=($match[3]${match[4]:+=}$help ${match[2]:+$match[2]$help})
done

case $command in
    run|bench|explain|preview) operands=('1:pipeline:_roccv_pipeline' '*:input:_files') ;;
    ops) operands=('1:stage:_roccv_pipeline') ;;
    *) operands=('*:file:_files') ;;
esac
_arguments $options $operands
