_janus() {
    local line=${COMP_LINE:0:COMP_POINT} offer
    COMPREPLY=()
    while IFS= read -r offer; do
        COMPREPLY+=("$offer")
    done < <(janus completions --for "${line#* }" 2>/dev/null)
}
complete -o default -F _janus janus
