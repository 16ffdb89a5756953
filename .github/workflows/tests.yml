# The README's demo and tests, on both systems. .ci/run has the rest, which needs Linux.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, ubuntu-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # tests/interface/ takes the latest release from the history
      - uses: astral-sh/setup-uv@v6
      - name: Install the programs that tests drive
        if: runner.os == 'macOS'
        run: brew install fish tmux
      - name: Install the programs that tests drive
        if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq fish tmux vim zsh
      - run: uv run rsup demo
      - run: uv run pytest -n 4
