#compdef runthrough
# Completion for zsh. It offers files when Runthrough has nothing to offer.
_runthrough() {
  local -a offers
  offers=(${(f)"$(runthrough __complete -- "${(@Q)words[2,CURRENT]}" 2> /dev/null)"})
  offers=(${${offers//:/\\:}/$'\t'/:})
  if (( $#offers )); then _describe runthrough offers; else _files; fi
}
if [[ $funcstack[1] == _runthrough ]]; then _runthrough; else compdef _runthrough runthrough; fi
