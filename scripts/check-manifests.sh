#!/usr/bin/env bash
# Validates the files in deploy/ with the parsers and schemas of the programs that read them. It starts nothing.
# Needs systemd-analyze, apparmor_parser 4, Docker Compose, and PyPI for the Kubernetes schemas.
set -euo pipefail
cd "$(dirname "$0")/.."

# systemd-analyze exits with 0 on a key that it does not know, and only says so.
if systemd-analyze verify deploy/systemd/fumehood.service 2>&1 | grep fumehood; then exit 1; fi
systemd-analyze verify deploy/systemd/fumehood.service

apparmor_parser --skip-kernel-load --skip-cache deploy/apparmor/*

if command -v docker-compose >/dev/null; then compose=(docker-compose); else compose=(docker compose); fi
FUMEHOOD_API_KEYS=unused "${compose[@]}" -f deploy/container/compose.yaml config --quiet

python3 -m venv .cache/kubernetes
.cache/kubernetes/bin/pip install --quiet --disable-pip-version-check kubernetes-validate==1.37.0
for version in 1.33 1.37; do
  .cache/kubernetes/bin/kubernetes-validate --strict -k "$version" deploy/kubernetes/{daemonset,service,network-policy}.yaml
done
echo "The manifests are valid."
