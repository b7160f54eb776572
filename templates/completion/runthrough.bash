# Completion for bash. It offers files when Runthrough has nothing to offer.
_runthrough() {
  local word description
  COMPREPLY=()
  while IFS=$'\t' read -r word description; do
    COMPREPLY+=("$(printf %q "$word")")
  done < <(runthrough __complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2> /dev/null)
}
complete -o default -F _runthrough runthrough
