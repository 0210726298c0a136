#!/usr/bin/env bash
# What plugin authors rely on: the protocol, the Python helper, the tutorial and
# the examples. It runs as root on Debian, with buf, and $HEADWATER_PYTHON in a virtual environment.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CI=true PATH=${HEADWATER_PYTHON%/*}:$PATH
unset HEADWATER_SKIP_SERVERS

install_postgres() {
	compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null && return
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql >/dev/null
}

install_postgres &
postgres=$!
"$HEADWATER_PYTHON" -m pip install --quiet -r sdk/python/requirements-dev.txt duckdb polars &
python=$!
wait "$postgres"
wait "$python"

# The protocol is held to a baseline. A release takes in what has been added, with
# buf build sdk/proto --exclude-source-info -o sdk/proto/baseline.binpb
buf lint sdk/proto
buf breaking sdk/proto --against sdk/proto/baseline.binpb

sdk/python/generate.sh "$scratch"
diff "$scratch/plugin_pb2.py" sdk/python/headwater/plugin_pb2.py
diff "$scratch/plugin_pb2.pyi" sdk/python/headwater/plugin_pb2.pyi

sqlite=examples/plugins/sqlite/headwater-plugin-sqlite settings=sdk/python/pyproject.toml
ruff check --config "$settings" sdk/python "$sqlite"
ruff format --check --config "$settings" sdk/python "$sqlite"
mypy --config-file "$settings" sdk/python/headwater "$sqlite"

go -C examples/plugins/postgres test . &
postgres=$!
go test ./cmd/runner -run TestAuthoringWithPython
wait "$postgres"
