#!/bin/sh
# src/host/profiles/compiler.ts says how this is called.
# shellcheck disable=SC2086 # FLAGS is a list of words.
set -euf

case $1 in
describe)
  echo "version=$("$COMPILER" -dumpfullversion -dumpversion)"
  ;;
prepare)
  echo '#include <bits/stdc++.h>' >all.h
  # Only GCC's library has this header.
  "$COMPILER" $FLAGS -x c++-header -E all.h >/dev/null 2>&1 || exit 0
  mkdir bits
  "$COMPILER" $FLAGS -x c++-header -o bits/stdc++.h.gch all.h
  ;;
compile)
  shift
  exec "$COMPILER" -pipe -I "$SHARED" -o "$OUTPUT" "$@" $FLAGS
  ;;
esac
