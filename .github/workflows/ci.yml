name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        node: ["20", "lts/*"]
        include:
          # The seccomp filter has a table of its own for arm64.
          - { os: ubuntu-24.04-arm, node: "lts/*" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.node == '20' && '3.11' || '3.13' }}
      - name: Let bubblewrap make user namespaces
        if: runner.os == 'Linux'
        run: sudo apparmor_parser -r deploy/apparmor/fumehood-bwrap
      - name: Install what the tests use
        if: runner.os == 'macOS'
        run: brew install haproxy shellcheck
      - run: .ci/run
      - if: ${{ !cancelled() }}
        run: node bin/fumehood.js doctor

  ship:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: "lts/*"
      - run: sudo apparmor_parser -r deploy/apparmor/fumehood-bwrap deploy/apparmor/fumehood-container
      - run: npm run setup -- --yes
      - run: scripts/check-package.sh
      - run: scripts/check-manifests.sh
      - run: ENGINE=docker scripts/check-image.sh
