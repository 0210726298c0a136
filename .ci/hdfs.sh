#!/bin/sh
# Tests the HDFS plugin against Hadoop's own servers and a real KDC, which the
# tests start on loopback and stop. On Debian, as root, it installs what is missing.
set -eu
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin

missing=
for need in javac:default-jdk-headless mvn:maven krb5kdc:krb5-kdc kadmin.local:krb5-admin-server kinit:krb5-user; do
	command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
done
if [ -n "$missing" ]; then
	apt-get update -qq
	# shellcheck disable=SC2086 # a list of words
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
fi

unset HEADWATER_SKIP_SERVERS
CI=true HEADWATER_HDFS=1 go test -count=1 "$@" ./plugins/hdfs/...
