name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        # The upgrade tests build the last release from the history.
        with:
          fetch-depth: 0
      # The tests make namespaces of their own, and need root for accounts and cut cables.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Git refuses a checkout that belongs to another user.
      - run: sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
      # The test kit reads /proc, so its end-to-end tests run on Linux alone.
      - run: cargo test --locked --workspace --exclude janus-testkit
