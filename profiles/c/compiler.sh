#!/bin/sh
# src/host/profiles/compiler.ts says how this is called.
# shellcheck disable=SC2086 # FLAGS is a list of words.
set -euf

case $1 in
describe)
  echo "version=$("$COMPILER" -dumpfullversion -dumpversion)"
  ;;
compile)
  shift
  exec "$COMPILER" -pipe -o "$OUTPUT" "$@" $FLAGS -lm
  ;;
esac
