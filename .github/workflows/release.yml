# A tag such as v0.2.0 makes a draft release, with a command and a wheel for each system.
name: release
on:
  push:
    tags: ["v[0-9]*"]
permissions:
  contents: write

jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}

  build:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
          - { os: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Hold this system to the pinned bits
        run: cargo test --locked --release --target ${{ matrix.target }} --test release
      - uses: taiki-e/upload-rust-binary-action@v1
        with:
          bin: spvray
          target: ${{ matrix.target }}
          locked: true
          include: README.md,LICENSE-MIT,LICENSE-APACHE
          checksum: sha256
          token: ${{ github.token }}
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --strip --manifest-path python/Cargo.toml --out wheels
      - run: gh release upload "$GITHUB_REF_NAME" wheels/*.whl
        env:
          GH_TOKEN: ${{ github.token }}
