#!/usr/bin/env bash
# What a newcomer does, outside the checkout: installs from an archive and from a clone,
# and builds a program and a plugin in modules of their own. Root runs them as the user "nobody".
set -euo pipefail
cd "$(dirname "$0")/.."
export HEADWATER=$PWD

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022
chmod 755 "$scratch"
mkdir -m 777 "$scratch/home"

# as_user COMMAND... runs without Go, and without any setting of this shell.
as_user() {
	set -- env -i HOME="$scratch/home" PATH=/usr/bin:/bin "$@"
	[ "$(id -u)" != 0 ] || set -- setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
	"$@"
}

# prints PATTERN COMMAND... fails unless the command succeeds, and prints a line that matches.
prints() {
	local printed
	printed=$("${@:2}" 2>&1) && grep -E -e "$1" <<<"$printed" && return
	printf '%s\nwanted %s from: %s\n' "$printed" "$1" "${*:2}" >&2
	return 1
}

main_job() { prints '^Tromsø +25251.6240 +128$' as_user "$1" run examples/orders.yaml; }

# block PAGE NAME prints the code block that follows <!-- NAME --> in a page of the manual.
block() { sed -n "/^<!-- $2 -->\$/,/^\`\`\`\$/p" "$HEADWATER/docs/$1" | sed '1,2d;$d'; }

# Each target compiles every dependency anew, which is much quicker without the optimiser.
quickly="$(go env GOFLAGS) '-gcflags=all=-N -l -dwarf=false'"

echo "-- from an archive"
GOFLAGS=$quickly DIST=$scratch scripts/release.sh v0.0.0-test
cd "$scratch"
shasum -a 256 --check SHA256SUMS
archive=$scratch/headwater-v0.0.0-test-$(go env GOOS)-$(go env GOARCH)
tar -xzf "$archive.tar.gz"
cd "$archive"
prints ' v0.0.0-test$' as_user ./runner --version
main_job ./runner
test -f licenses/github.com/hashicorp/go-plugin/LICENSE

echo "-- from a clone (at $SECONDS s)"
git clone --quiet "file://$HEADWATER" "$scratch/clone"
cd "$scratch/clone"
GOFLAGS=$quickly GOBIN=$scratch/bin CGO_ENABLED=0 go install -trimpath ./cmd/runner # as the release, to reuse what that compiled
main_job "$scratch/bin/runner"

echo "-- a program in another module (at $SECONDS s)"
mkdir "$scratch/program"
cd "$scratch/program"
block go.md main.go >main.go
cp "$HEADWATER/LICENSE" .
block go.md module.sh | sh -e
prints '^\[\{the [0-9]+\} .* <nil>$' as_user ./words

echo "-- a plugin in another module (at $SECONDS s)"
cd "$scratch"
# A release knows no checkout, so it asks for one.
prints 'go mod edit -replace' "$archive/runner" plugin new squares
cd squares
sed -n "/^go mod/{s|=/path/to/.*|=$HEADWATER|;p;}" README.md | sh -e
prints '^999,998001$' as_user HEADWATER_PLUGIN_PATH="$PWD" "$archive/runner" cat squares://demo --output csv
