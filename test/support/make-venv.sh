#!/bin/sh
# Installs other projects' Python clients, for the tests that drive fumehood with them. Without it those tests are skipped.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
venv=$root/node_modules/.cache/fumehood-test-venv
requirements=$root/test/support/requirements.txt

# The copy is made last, so it also marks an installation that finished.
cmp -s "$requirements" "$venv/requirements.txt" && exit 0
python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
cp "$requirements" "$venv/requirements.txt"
