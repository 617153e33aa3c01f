# shellcheck shell=bash
# Completion for bash. It reads the help, so it knows the flags of whichever version is installed.

_farpoint() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 words=
  if ((COMP_CWORD == 1)); then
    words=$("$program" --help | sed -nE 's/^  (-.,)?([a-z-]+) .*/\2/p')
  elif [[ $current == -* ]]; then
    words=$("$program" "${COMP_WORDS[1]}" --help-all | sed -nE 's/^  (-.,)?(--[a-z-]+).*/\2/p')
  elif [[ $previous =~ ^--[a-z-]+$ ]]; then
    words=$("$program" "${COMP_WORDS[1]}" --help-all |
      sed -nE "s/^  $previous ([a-z]+\|[a-z|]+).*/\1/p")
  fi 2>/dev/null
  mapfile -t COMPREPLY < <(compgen -W "${words//|/ }" -- "$current")
}

complete -o default -F _farpoint farpoint
