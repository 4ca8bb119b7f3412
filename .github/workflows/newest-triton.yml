name: Newest triton-windows

on:
  schedule:
    - cron: "0 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  seams:
    runs-on: windows-2025
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tests run the last release too
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # test_with_triton.py fails if any patch stands down.
      - run: python dev.py test --on newest tests/hooking tests/faults/test_damage.py tests/faults/test_many_builders.py
