#!/bin/sh
# Tests the S3 plugin against SeaweedFS, which the tests start on loopback and
# stop. It comes from conda-forge, unless HEADWATER_WEED names its executable.
set -eu
cd "$(dirname "$0")/../plugins/s3"

if [ -z "${HEADWATER_WEED:-}" ]; then
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 130' INT TERM
	micromamba create --quiet --yes --prefix "$scratch/seaweedfs" --override-channels --channel conda-forge seaweedfs=4.18
	export HEADWATER_WEED="$scratch/seaweedfs/bin/weed"
fi

unset HEADWATER_SKIP_SERVERS
go vet ./...
CI=true go test -count=1 "$@" ./...
