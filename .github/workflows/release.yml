# Pushing a tag such as v0.2.0 builds the release and publishes it, with the sources that the GPL asks for.
name: release
on:
  push:
    tags: ["v*"]
jobs:
  build:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates
      - uses: actions/checkout@v4
      - name: Check that the tag is the Makefile's version
        run: |
          grep -qxF "VERSION := ${GITHUB_REF_NAME#v}" Makefile
      - name: Build
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/install all
          make -j"$(nproc)" unit
          make -j"$(nproc)" dist
      - name: Check that the libraries' sources are whole
        run: if tar -tf build/dist/*-library-sources.tar | grep INCOMPLETE; then exit 1; fi
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: build/dist
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: tar -czf notices.tar.gz notices
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes tpudoctor* notices.tar.gz Dockerfile SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
