#!/usr/bin/env bash
# Builds the image and tries it with the options of deploy/container/compose.yaml.
#
#   scripts/check-image.sh [BASE_IMAGE]      ENGINE=docker uses Docker in place of podman.
set -euo pipefail
cd "$(dirname "$0")/.."

engine=${ENGINE:-podman}
image=localhost/fumehood-check
name=fumehood-check-$$
example=/opt/fumehood/app/examples/sales

options=(--cap-drop ALL --read-only --tmpfs /tmp --security-opt no-new-privileges)
options+=(--security-opt "seccomp=$PWD/deploy/container/seccomp.json")
if [[ $engine == *podman ]]; then unmask='unmask=/proc/*'; else unmask=systempaths=unconfined; fi
options+=(--security-opt "$unmask")
if [[ $(cat /sys/module/apparmor/parameters/enabled 2>/dev/null) == Y ]]; then
  options+=(--security-opt apparmor=fumehood-container)
fi

step() { echo "== $*"; }
fail() { echo "FAILED: $*" >&2 && exit 1; }
inside() { "$engine" exec -i "$name" "$@"; }
trap '"$engine" rm -fv "$name" >/dev/null 2>&1 || true' EXIT

step "build"
"$engine" build ${1:+--build-arg "BASE_IMAGE=$1"} -t "$image" .

step "with the engine's defaults, doctor names what is missing"
if advice=$("$engine" run --rm "$image" doctor); then fail "doctor passed"; fi
echo "$advice"
grep -qF -- "$unmask" <<<"$advice" || fail "doctor did not name $unmask"

step "with the options, doctor passes and runs are warm"
advice=$("$engine" run --rm "${options[@]}" "$image" doctor) || fail "$advice"
echo "$advice"
grep -q '^ok *warm' <<<"$advice" || fail "the warm path does not work"

step "the example report, and runs that are killed"
"$engine" run -d --name "$name" "${options[@]}" -e FUMEHOOD_API_KEYS=key-of-this-check "$image" >/dev/null
inside node --input-type=module - http://127.0.0.1:8700 key-of-this-check "$example" <scripts/try-service.js

step "not root, and no zombies"
[[ $(inside id -u) != 0 ]] || fail "it runs as root"
sleep 2
zombies=$(inside sh -c 'cat /proc/[0-9]*/status 2>/dev/null' | grep -c '^State:.Z' || true)
[[ $zombies == 0 ]] || fail "$zombies zombies"

step "SIGTERM ends it with exit code 0"
"$engine" stop -t 45 "$name" >/dev/null
[[ $("$engine" inspect -f '{{.State.ExitCode}}' "$name") == 0 ]] || fail "$("$engine" logs "$name" 2>&1 | tail)"

step "conformance"
"$engine" run --rm "${options[@]}" "$image" conformance
echo "The image passed."
