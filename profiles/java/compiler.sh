#!/bin/sh
# src/host/profiles/compiler.ts says how this is called.
# shellcheck disable=SC2086 # FLAGS is a list of words.
set -euf

quick='-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xshare:auto -Xlog:disable -Dfile.encoding=UTF-8'

case $1 in
describe)
  home=$(dirname "$(dirname "$(realpath "$COMPILER")")")
  # The javac of macOS is a stub.
  [ -f "$home/release" ] || home=$(/usr/libexec/java_home)
  printf '%s\n' "version=$(sed -n 's/^JAVA_VERSION=//p' "$home/release")" "compiler=$home/bin/javac" "runtime=$home/bin/java" "to_run=$home"
  # Distributions keep the JDK's configuration under /etc.
  for file in conf/security/java.security lib/jvm.cfg; do
    realpath "$home/$file" | sed -n 's|^\(/etc/[^/]*\)/.*|to_run=\1|p'
  done
  ;;
prepare)
  "$COMPILER" -d classes "$(dirname "$0")/Build.java"
  "${COMPILER%/*}/jar" --create --file build.jar --main-class Build -C classes .
  rm -r classes
  ;;
compile)
  shift
  exec "${COMPILER%/*}/java" $quick -Xmx"$HEAP_MB"m -Xss64m -jar "$SHARED/build.jar" "$OUTPUT" "$FLAGS" "$@"
  ;;
esac
