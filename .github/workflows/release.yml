# Builds the library, the command, a wheel and the npm package for a tag, and drafts a release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, platform: linux-x64, python: python3 }
          - { os: ubuntu-22.04-arm, platform: linux-arm64, python: python3 }
          - { os: macos-15-intel, platform: darwin-x64, python: python3, wheel: macosx_11_0_x86_64 }
          - { os: macos-15, platform: darwin-arm64, python: python3, wheel: macosx_11_0_arm64 }
          - { os: windows-2022, platform: win32-x64, python: python }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup update stable && rustup default stable
      # This includes the check that every method gives the bits of the kept store.
      - run: cargo test --release --locked
      - run: ${{ matrix.python }} -m pip install build wheel && ${{ matrix.python }} -m build --wheel
      - if: runner.os == 'Linux'
        run: pip install auditwheel patchelf && auditwheel repair --wheel-dir dist dist/*.whl && rm dist/*-linux_*.whl
      - if: runner.os == 'macOS'
        run: python3 -m wheel tags --remove --platform-tag ${{ matrix.wheel }} dist/*.whl
      - run: |
          node bindings/node/build.js
          cp target/release/walkvec${{ runner.os == 'Windows' && '.exe' || '' }} LICENSE-* "$(mkdir stage && echo stage)"
          cp bindings/node/lib/*/* stage
          tar -czf dist/walkvec-${{ matrix.platform }}.tar.gz -C stage .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            dist
            bindings/node/lib

  release:
    needs: build
    # A platform that failed is missing from the draft, and holds up no other.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: npm pack --ignore-scripts --pack-destination dist ./bindings/node
      - if: github.ref_type == 'tag'
        run: gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md dist/*
        env:
          GH_TOKEN: ${{ github.token }}
