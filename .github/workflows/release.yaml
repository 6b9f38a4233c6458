# The tag v1.2.3 publishes the image ghcr.io/OWNER/skiff:1.2.3, the chart oci://ghcr.io/OWNER/charts/skiff, and a
# GitHub release with the binaries, the chart and the plain manifests.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  versions:
    name: Compare the tag with the versions
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          expect() {
            grep --quiet --line-regexp --fixed-strings "$2" "$1" ||
              { echo "::error file=$1::The tag $GITHUB_REF_NAME needs the line $2 in $1"; exit 1; }
          }
          expect Cargo.toml "version = \"${GITHUB_REF_NAME#v}\""
          expect charts/skiff/Chart.yaml "version: ${GITHUB_REF_NAME#v}"
          expect charts/skiff/Chart.yaml "appVersion: ${GITHUB_REF_NAME#v}"

  ci:
    needs: versions
    uses: ./.github/workflows/ci.yaml

  publish:
    name: Publish
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Choose the names
        # A registry takes only lower case.
        run: |
          registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}
          {
            echo "VERSION=${GITHUB_REF_NAME#v}"
            echo "IMAGE=$registry/skiff"
            echo "CHARTS=oci://$registry/charts"
          } >>"$GITHUB_ENV"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.4

      - name: Build the binaries
        run: |
          docker buildx build --platform linux/amd64,linux/arm64 --target binary --output "$RUNNER_TEMP/binaries" .
          mkdir dist
          for arch in amd64 arm64; do
            tar -czf "dist/skiff-$VERSION-linux-$arch.tar.gz" LICENSE -C "$RUNNER_TEMP/binaries/linux_$arch" skiff
          done
      - name: Package the chart and the manifests, with the published image as their default
        run: |
          sed -i "s|^  repository: skiff$|  repository: $IMAGE|; /^# No image is published/d" charts/skiff/values.yaml
          sed -E "s|image: \"?skiff:$VERSION\"?$|image: $IMAGE:$VERSION|" deploy/install.yaml >dist/install.yaml
          cp deploy/namespace/argocd.yaml dist/namespace.yaml
          cat crds/*.yaml >dist/crds.yaml
          helm package charts/skiff --destination dist
          helm template skiff "dist/skiff-$VERSION.tgz" | grep --fixed-strings "$IMAGE:$VERSION"
          grep --fixed-strings "$IMAGE:$VERSION" dist/install.yaml
          cd dist
          sha256sum skiff-* namespace.yaml crds.yaml install.yaml >SHA256SUMS

      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Push the image
        run: |
          docker buildx build --platform linux/amd64,linux/arm64 --push --tag "$IMAGE:$VERSION" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.version=$VERSION" .
      - name: Push the chart
        run: helm push "dist/skiff-$VERSION.tgz" "$CHARTS" --registry-config ~/.docker/config.json
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $VERSION == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
