#compdef millrace
_millrace() {
  local -a offers
  offers=(${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  if (( $#offers )); then
    offers=("${(@)offers//$'\t'/:}")
    _describe millrace offers
  else
    _files
  fi
}
# This file is either loaded from fpath, as the function's body, or sourced.
if [[ $funcstack[1] == _millrace ]]; then
  _millrace "$@"
else
  compdef _millrace millrace
fi
