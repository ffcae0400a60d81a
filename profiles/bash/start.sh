# shellcheck shell=bash
# Bash reads this, as BASH_ENV, before it opens the program. A trap then acts once, before the program's first command.

# The redirections keep these commands out of the trace of `bash -x`.
{
  _fumehood_start() {
    if [[ $0 == "$1" ]]; then
      # It runs from its read-only source, and takes its path in the workspace as its name.
      BASH_ARGV0=$2
    elif [[ $0 -ef /dev/fd/255 ]]; then
      # It runs from the workspace, since BASH_SOURCE cannot be set. Bash reads a script as it goes, so a new file takes
      # the place of the one that it has open.
      if [[ -x $0 ]]; then command -p install -m 755 "$1" "$2"; else command -p install -m 644 "$1" "$2"; fi
    fi
    unset -f _fumehood_start
  }
  printf -v _fumehood_call '_fumehood_start %q %q' "$FUMEHOOD_SOURCE" "$FUMEHOOD_PATH"
  BASH_ENV=$FUMEHOOD_BASH_ENV
  unset FUMEHOOD_SOURCE FUMEHOOD_PATH FUMEHOOD_BASH_ENV
  [[ $BASH_ENV ]] || unset BASH_ENV
} 2>/dev/null

# shellcheck source=/dev/null
{ [[ -f ${BASH_ENV-} ]]; } 2>/dev/null && . "$BASH_ENV"

{
  # With -T the trap also acts in a subshell, which may be the first command.
  [[ -o functrace ]] || _fumehood_call+="; set +T"
  set -T
  # shellcheck disable=SC2064
  trap "{ trap - DEBUG; unset _fumehood_call; $_fumehood_call; } 2>/dev/null" DEBUG
} 2>/dev/null
