name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  windows:
    runs-on: windows-2025
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the tests run the last release too
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python dev.py test
      - run: python dev.py test --rest

  linux-and-wine:
    runs-on: ubuntu-24.04
    container:
      image: python:3.12-bookworm # Debian 12 has Wine 8, for which the lab is made
      options: --security-opt seccomp=unconfined # Docker refuses `setarch -R`, without which Wine fails now and then
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" # the container's user does not own it
      - run: .ci/run
