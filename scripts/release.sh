#!/usr/bin/env bash
# Builds the archives of a release, and their checksums, into dist/ or $DIST.
#
#   scripts/release.sh v0.1.0                # Linux and macOS, amd64 and arm64
#   scripts/release.sh v0.1.0 linux/arm64    # only these
set -euo pipefail
if [[ ! ${1-} =~ ^v[0-9][0-9A-Za-z.+-]*$ ]]; then
	echo "usage: $0 VERSION [OS/ARCH]...   such as v0.1.0 linux/amd64" >&2
	exit 2
fi
version=$1
shift
[ $# -gt 0 ] || set -- {linux,darwin}/{amd64,arm64}

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$root"

for target; do
	export CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/}
	name=headwater-$version-$GOOS-$GOARCH
	go build -trimpath -ldflags "-s -w -X main.release=$version" -o "$stage/$name/runner" ./cmd/runner

	# The manual, and the examples that need no Go.
	git ls-files LICENSE {README,CHANGELOG,CONTRIBUTING}.md docs examples ':!examples/plugins' ':!*.go' ':!*/testdata/*' |
		tar -cf - -T - | tar -xf - -C "$stage/$name"

	# The licences of the modules that are linked in.
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/runner | sort -u |
		while read -r module dir; do
			mkdir -p "$stage/$name/licenses/$module"
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
				-exec install -m 644 {} "$stage/$name/licenses/$module" \;
		done

	tar -czf "$dist/$name.tar.gz" -C "$stage" "$name"
done

cd "$dist"
shasum -a 256 "headwater-$version"-*.tar.gz | tee SHA256SUMS
