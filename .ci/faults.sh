#!/usr/bin/env bash
# Random pipelines under seeded faults: four seeds for each kind. Arguments go to
# the test, so `-faults 1000` is the long run, and `-faults 1 -first-fault SEED` repeats one.
set -euo pipefail
cd "$(dirname "$0")/.."

go test -count=1 -timeout 0 -parallel 4 -run '^TestFaults$' ./engine -faults 40 -first-fault 100 "$@"
