# R CMD check for the CPU. The lints and the CUDA build are in .ci/run.
name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.os }}, R ${{ matrix.r }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: macos-latest, r: release}
          - {os: windows-latest, r: release}
          - {os: ubuntu-latest, r: release}
          - {os: ubuntu-latest, r: oldrel-1}
    env:
      BNMF_CUDA: "no"
      GITHUB_PAT: ${{ secrets.GITHUB_TOKEN }}
      MAKEFLAGS: -j3
      _R_CHECK_FORCE_SUGGESTS_: "false"
    steps:
      # The fixtures of the readers must keep their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: ${{ matrix.r }}
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          # Rmpi needs an MPI library, which the runners lack.
          extra-packages: any::rcmdcheck, Rmpi=?ignore
          needs: check
      - uses: r-lib/actions/check-r-package@v2
