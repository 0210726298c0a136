#!/bin/sh
# Generates the Python messages of the plugin protocol, with the grpcio-tools of
# requirements-dev.txt. Usage: generate.sh [FOLDER]
set -eu
here=$(dirname "$0")
out=${1:-$here/headwater}
"${HEADWATER_PYTHON:-python3}" -m grpc_tools.protoc -I "$here/../proto/headwater/plugin/v1" \
	--python_out="$out" --pyi_out="$out" plugin.proto
