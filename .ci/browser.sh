#!/usr/bin/env bash
# Opens run reports in Debian's Chromium. Installing it takes root.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v chromium >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
env -u HEADWATER_SKIP_SERVERS CI=true go test -count=1 -run Browser ./engine/report
