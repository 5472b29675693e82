# shellcheck shell=bash
# Completion of sepia and collect for bash. The program itself says what may come next.

_sepia() {
    local -a words answer
    local index word
    # Bash splits words at = and :, which the program wants whole.
    local line=${COMP_LINE:0:COMP_POINT} current=${COMP_WORDS[COMP_CWORD]}
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("") current=
    [[ $current == [=:] ]] && current=
    mapfile -t answer < <("${words[0]/#\~/$HOME}" --complete "${words[@]}" 2>/dev/null)

    COMPREPLY=()
    case ${answer[0]-} in
    words)
        word=${words[-1]%"$current"}
        for ((index = 1; index < ${#answer[@]}; index++)); do
            answer[index]=${answer[index]%%$'\t'*}
            COMPREPLY+=("${answer[index]#"$word"}")
        done
        ;;
    directories) compopt -o dirnames ;;
    files) compopt -o default ;;
    command)
        for ((index = 1; index < COMP_CWORD; index++)); do
            [[ ${COMP_WORDS[index]} == -- ]] && break
        done
        if declare -F _command_offset >/dev/null; then
            _command_offset $((index + 1))
        else
            compopt -o default
            if ((index + 1 == COMP_CWORD)) && [[ $current != */* ]]; then
                mapfile -t COMPREPLY < <(compgen -c -- "$current")
            fi
        fi
        ;;
    esac
}
complete -F _sepia sepia collect
