name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.long && 'long tests' || 'test' }}
    strategy:
      fail-fast: false
      matrix:
        long: ["", "1"]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      PIP_NO_CACHE_DIR: "1" # or the disk holds torch twice
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Make room for torch, whose default build brings several GB of CUDA libraries
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet

      - name: Let the sandbox's tests run rather than skip
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap python3-venv
          # Ubuntu's AppArmor policy denies ordinary users the namespaces that bubblewrap needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true

      - run: make test LONG=${{ matrix.long }}

      - run: make lint
        if: ${{ !cancelled() && !matrix.long }}
