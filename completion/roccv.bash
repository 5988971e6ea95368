# shellcheck shell=bash
# Bash completion for roccv. The words come from the program itself, so they are never out of date.

_roccv_stages() {
    "$1" ops | awk '/^[a-z]/ || /^  @/ { print $1 }'
}

# _roccv_reply WORD [PREFIX]: the lines of standard input that begin with WORD, each after PREFIX.
_roccv_reply() {
    mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$(cat)" -- "$1")
}

_roccv() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=run first=1 commands valued operands=0 i
    commands=$("$program" --help | awk '/^Commands:/ { listed = 1; next } !NF { listed = 0 } listed { print $1 }')
    if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
        command=${COMP_WORDS[1]} first=2
    fi
    if [[ $word == -* ]]; then
        _roccv_reply "$word" < <("$program" "$command" --help | grep -oP '^  (-., |    )\K--\S+'; echo --help)
        return
    fi

    # An option's value and an input are left to the shell, which offers files.
    valued=$("$program" "$command" --help | grep -oP '^  (-., |    )--\S+(?= \S)' | tr -s ', ' '\n')
    for ((i = first; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -* || $i:${COMP_WORDS[i]} == $((COMP_CWORD - 1)):@ ]] ||
            grep -qxF -- "${COMP_WORDS[i - 1]}" <<<"$valued" || operands=1
    done
    if ((operands)) || grep -qxF -- "$previous" <<<"$valued"; then
        return
    fi

    case $command in
    ops) _roccv_reply "$word" < <(_roccv_stages "$program") ;;
    run | bench | explain | preview)
        # Inside its quotes, a pipeline is one word, of which the last stage is being typed.
        local stage=${word##*|}
        [[ $COMP_CWORD == 1 && $stage == "$word" ]] || commands=
        _roccv_reply "$stage" "${word%"$stage"}" < <(_roccv_stages "$program"; echo "$commands")
        ;;
    esac
}

complete -o default -F _roccv roccv
