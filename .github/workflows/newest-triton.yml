name: Newest Triton

on:
  schedule:
    - cron: "0 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  repairs:
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the tests run the last release too
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Every patch fits
        run: python dev.py test --on newest tests/hooking
      - name: Each fault fails on stock, and is repaired
        if: ${{ !cancelled() }}
        run: >-
          python dev.py test --on newest
          tests/faults/test_cache_root.py
          tests/faults/test_cc.py
          tests/faults/test_damage.py
          tests/faults/test_held_files.py
          tests/faults/test_interrupted_writes.py
          tests/faults/test_many_builders.py
          tests/faults/test_each_repair.py

  header: # Triton comes out for Linux before it does for Windows
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Our Python.h serves the helpers of the newest Triton
        run: python dev.py test --on linux-newest tests/toolchain/test_next_triton.py
