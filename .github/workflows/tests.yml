# This workflow has never been run. The tests have run on Linux, and under Wine, through .ci/run.
name: tests
on: [push, pull_request]
permissions: {contents: read}
jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: >-
          sudo apt-get update && sudo apt-get install -y xvfb xdotool libgl1 libglx-mesa0 libgl1-mesa-dri
          libglu1-mesa libfontconfig1 libjack-jackd2-0 x11-xkb-utils x11-utils x11-xserver-utils libfribidi0
          fonts-noto-color-emoji fonts-dejavu-core
      - run: python -m pip install -e ".[test,lint]"
      - run: python -m ruff check .
      - run: python scripts/fetch_data.py
      - run: python -m pytest -n 3

  # The quick tests open no window, since these machines may lack the OpenGL that it needs.
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: python -m pip install ".[test]"
      - run: python -P -m pytest -n 2 @.ci/quick.txt
