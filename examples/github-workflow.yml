# Checks a project's kernels in four shards and merges them. Copy to .github/workflows/kernels.yml.
# It assumes a checkout of kernelvet in third_party/kernelvet, and declarations in kernels/check_*.py.
name: kernels
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with: { submodules: true }
      - uses: actions/setup-python@v5
        with: { python-version: "3.15" }
      - run: pip install ./third_party/kernelvet
      - run: kernelvet devices
      - run: kernelvet check kernels/check_*.py --shard ${{ matrix.shard }}/4 --out results
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: "shard-${{ matrix.shard }}", path: results }

  report:
    needs: check
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { submodules: true }
      - uses: actions/setup-python@v5
        with: { python-version: "3.15" }
      - run: pip install ./third_party/kernelvet
      - uses: actions/download-artifact@v4
        with: { pattern: "shard-*", path: shards }
      - run: kernelvet report shards/* --out kernelvet-report --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: kernelvet-report, path: kernelvet-report }
