#!/usr/bin/env bash
# Installs the committed HEAD outside the checkout, from a tarball and from a git URL, and uses it as a user would:
# set-up, the example report over HTTP, the library's exports and their types. It uses the `node` on PATH.
# Set-up goes to a temporary runtime directory, unless FUMEHOOD_RUNTIME_DIR names one.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
service=
trap '[[ -z $service ]] || kill "$service"; wait; rm -rf "$work"' EXIT
export FUMEHOOD_RUNTIME_DIR=${FUMEHOOD_RUNTIME_DIR:-$work/runtime}

step() { echo "== $*"; }

check_command() { # The bin, and the package's folder.
  local log=$work/serve.log url=
  "$1" setup
  "$1" serve --port 0 --state-dir "$work/state" --api-keys key-of-this-check --log-level warn >"$log" &
  service=$!
  until url=$(grep -so -m1 'http://127[0-9.:]*$' "$log"); do kill -0 "$service" && sleep 0.2 || return 1; done
  node "$root/scripts/try-service.js" "$url" key-of-this-check "$2/examples/sales"
  curl -sS "$url/" | grep -o '"console/[^"]*' | while read -r asset; do
    curl -fsS -o /dev/null "$url/${asset#\"}"
  done
  kill "$service"
  wait "$service"
  service=
  rm "$log"
}

check_library() {
  cat >use.mts <<'TS'
import { createFumehood } from "fumehood";
import { createAgent } from "fumehood/agent";
import { createClient, type Status } from "fumehood/client";

const hood = await createFumehood({ state_dir: "state" });
const result = await hood.run({ code: "print(6 * 7)" }).finally(() => hood.close());
const status: Status = result.status;
if (status !== "ok" || result.stdout !== "42\n") throw new Error(JSON.stringify(result));
if (typeof createAgent !== "function") throw new Error("fumehood/agent has no createAgent");

// These would pass if the types had decayed to `any`.
export function misuse() {
  // @ts-expect-error
  createClient({ url: "" }).run({ code: 1 });
  // @ts-expect-error
  createFumehood({ concurrency: "many" });
  // @ts-expect-error
  createAgent(1);
}
TS
  "$work/clone/node_modules/.bin/tsc" --strict --module nodenext --target es2022 --types node use.mts
  node use.mjs
}

step "pack, on Node $(node --version)"
git clone -q "$root" "$work/clone"
tarball=$work/$(cd "$work/clone" && npm pack --silent --pack-destination "$work")

for source in "$tarball" "git+file://$work/clone"; do
  step "install $source in a project"
  cd "$(mktemp -d "$work/project.XXXXXX")"
  echo '{"private": true}' >package.json
  npm install --no-audit --no-fund "$source" @types/node@20
  check_command "$PWD/node_modules/.bin/fumehood" "$PWD/node_modules/fumehood"
  check_library
done

step "install the tarball globally"
npm install --global --prefix "$work/global" --no-audit --no-fund "$tarball"
check_command "$work/global/bin/fumehood" "$work/global/lib/node_modules/fumehood"
echo "The package passed."
