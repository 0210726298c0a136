#!/usr/bin/env bash
# Files that go to and from pyarrow, DuckDB and Spark. It needs Java, and
# $HEADWATER_PYTHON with the packages of bench/requirements.txt.
set -euo pipefail
cd "$(dirname "$0")/.."

export CI=true
# Spark runs too briefly to repay the optimising compiler.
export JAVA_TOOL_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'
unset HEADWATER_SKIP_SERVERS

go test -count=1 -run '^(TestPyarrowAndDuckDB|TestSpark|TestSparksTable)$' ./plugins/parquet ./examples/nightly
