#!/usr/bin/env bash
# Writes an archive for each platform, and their checksums, to dist/.
#   VERSION  what `mullion version` prints; by default from git
#   TARGETS  platforms, such as "linux/amd64 darwin/arm64"
set -euo pipefail
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo dev)}
targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}

fail() {
	echo "dist: $*" >&2
	exit 1
}

[[ $version =~ ^[A-Za-z0-9._+-]+$ ]] || fail "VERSION may hold only letters, digits and . _ + -"
for target in $targets; do
	go tool dist list | grep -Fx -- "$target" >/dev/null || fail "$target is not a platform; see \`go tool dist list\`"
	[[ $target != windows/* ]] || command -v zip >/dev/null || fail "the Windows archive needs zip; install it, or set TARGETS"
done

# dist/ is replaced only once every archive is made.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"

for target in $targets; do
	os=${target%/*} arch=${target#*/}
	name=mullion_${version}_${os}_$arch
	echo "building $name" >&2
	mkdir "$work/$name"
	cp README.md LICENSE "$work/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o "$work/$name/" \
		-ldflags "-s -w -X github.com/mullion/mullion/pipelines/cli.version=$version" ./cmd/mullion
	if [[ $os == windows ]]; then
		(cd "$work" && zip -qr "dist/$name.zip" "$name")
	else
		tar -C "$work" -czf "$work/dist/$name.tar.gz" "$name"
	fi
done

sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)
(cd "$work/dist" && "${sha256[@]}" mullion_* >checksums.txt)
rm -rf dist
mv "$work/dist" dist
ls dist
