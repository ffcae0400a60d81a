#!/bin/sh
# src/host/profiles/compiler.ts says how this is called.
# shellcheck disable=SC2086 # FLAGS is a list of words.
set -euf

# Neither fetch another toolchain, nor obey the user's own configuration.
export GOTOOLCHAIN=local GOENV=off GOFLAGS='' CGO_ENABLED=0

case $1 in
describe)
  "$COMPILER" env GOVERSION GOROOT GOTOOLDIR | {
    read -r version && read -r root && read -r folder
    printf '%s\n' "version=$version" "compiler=$root/bin/go" "tools=$folder" "to_compile=$(realpath "$root")" "to_compile=$root"
  }
  ;;
prepare)
  # `go build` needs a cache that it can write to, so programs are built by the two tools that it calls.
  GOCACHE=$PWD/cache "$COMPILER" list -export -f '{{if .Export}}{{.ImportPath}} {{.Export}}{{end}}' std >built
  while read -r name file; do
    mv "$file" "${file##*/}"
    echo "packagefile $name=$SHARED/${file##*/}"
  done <built >importcfg
  rm -r cache built
  ;;
compile)
  shift
  export GOMAXPROCS=2
  "$TOOLS/compile" -p main -complete -pack -importcfg "$SHARED/importcfg" -o "$TMPDIR/main.a" $FLAGS "$@" >&2
  exec "$TOOLS/link" -s -w -importcfg "$SHARED/importcfg" -o "$OUTPUT" "$TMPDIR/main.a"
  ;;
esac
