#compdef janus
_janus() {
    local offers=(${(f)"$(janus completions --for "${words[2,CURRENT]}" 2>/dev/null)"})
    compadd -a offers || _files
}
if [ "$funcstack[1]" = _janus ]; then _janus "$@"; else compdef _janus janus; fi
