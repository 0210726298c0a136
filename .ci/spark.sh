#!/bin/sh
# Tests the cluster backend on a real Spark standalone cluster beside a real HDFS,
# which the tests start on loopback and stop. Spark is $SPARK_HOME, or else the
# pyspark of $HEADWATER_PYTHON. On Debian, as root, it installs what else is missing.
set -eu
cd "$(dirname "$0")/.."

if ! command -v javac >/dev/null || ! command -v mvn >/dev/null || ! command -v ps >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends default-jdk-headless maven procps >/dev/null
fi

unset HEADWATER_SKIP_SERVERS
CI=true HEADWATER_SPARK=1 go test -count=1 "$@" ./engine/internal/cluster ./engine/internal/spark
