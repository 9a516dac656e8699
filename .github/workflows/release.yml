name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: secondwind${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: .ci/package "$TARGET"
      - if: runner.os == 'Linux'
        run: cargo test --locked --test install "package::" -- --ignored
      - run: tar -czf "target/packages/secondwind-$TARGET.tar.gz" LICENSE README.md -C "target/cross/$TARGET/release" "$PROGRAM"
      # Every job packs the same `secondwind` package, and one copy is enough.
      - if: matrix.target != 'x86_64-unknown-linux-musl'
        run: rm target/packages/secondwind-[0-9]*.tgz
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: target/packages/*

  # The tarballs are attached to the release. Nothing goes to npm.
  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum secondwind-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." secondwind-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
