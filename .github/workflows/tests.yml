# This workflow has never been run. The tests have run on Linux only, through .ci/run.
name: tests
on: [push, pull_request]
permissions: {contents: read}
jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - if: runner.os == 'Linux'
        run: >-
          sudo apt-get update && sudo apt-get install -y xvfb xdotool libgl1 libglx-mesa0 libgl1-mesa-dri
          libglu1-mesa libfontconfig1 libjack-jackd2-0 x11-xkb-utils x11-utils libfribidi0
          fonts-noto-color-emoji fonts-dejavu-core
      - run: python -m pip install -e ".[test,lint]"
      - run: python -m ruff check .
      - run: python scripts/fetch_data.py
      - run: python -m pytest -n 3
