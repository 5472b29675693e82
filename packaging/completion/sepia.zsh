#compdef sepia collect
# Completion of sepia and collect for zsh. The program itself says what may come next.

local -a answer choices
answer=("${(@f)$(${~words[1]} --complete "${(@Q)words[1,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
case $answer[1] in
words)
    choices=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
    _describe -V sepia choices
    ;;
directories) compset -P '-[^=]#='; _directories ;;
files) compset -P '-[^=]#='; _files ;;
command)
    local separator=$words[(i)--]
    shift $separator words
    (( CURRENT -= separator ))
    _normal
    ;;
*) return 1 ;;
esac
