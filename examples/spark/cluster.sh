#!/bin/sh
set -eu

usage() {
	cat <<'END'
Usage: cluster.sh [FLAG]...

Runs a throwaway Spark standalone cluster on this machine: a master on 127.0.0.1,
and workers named 127.0.0.2, 127.0.0.3 and so on, like the datanodes of
examples/hdfs. It prints its URL when it is ready. Ctrl-C or SIGTERM stops it and
deletes its files. It needs Java, and Spark from $SPARK_HOME or else from PyPI's
pyspark, in $HEADWATER_PYTHON or python3.

  --workers N    how many workers (default: 2)
  --cores N      the cores that each offers (default: 1)
  --memory SIZE  the memory that each offers (default: 4g)
  --home         only print the folder of that Spark
END
}

workers=2 cores=1 memory=4g home=
while [ $# -gt 0 ]; do
	case $1 in
	--workers) workers=$2 && shift ;;
	--cores) cores=$2 && shift ;;
	--memory) memory=$2 && shift ;;
	--home) home=yes ;;
	--help) usage && exit ;;
	*) usage >&2 && exit 2 ;;
	esac
	shift
done

find_pyspark='import importlib.util as u; print(u.find_spec("pyspark").submodule_search_locations[0])'
if [ -z "${SPARK_HOME-}" ] && ! SPARK_HOME=$("${HEADWATER_PYTHON:-python3}" -c "$find_pyspark" 2>/dev/null); then
	echo "cluster.sh: no Spark: set SPARK_HOME, or run pip install pyspark" >&2
	exit 1
fi
if [ -n "$home" ]; then
	echo "$SPARK_HOME"
	exit
fi
export SPARK_HOME SPARK_DAEMON_MEMORY=256m
export SPARK_DAEMON_JAVA_OPTS="-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false"

scratch=$(mktemp -d "${TMPDIR:-/tmp}/headwater-spark-cluster.XXXXXX")
pids=
stop() {
	trap '' INT TERM
	# shellcheck disable=SC2086
	kill $pids 2>/dev/null || true
	wait
	rm -rf "$scratch"
}
trap stop EXIT
trap 'exit 0' INT TERM

# start HOST CLASS ARGUMENT... runs a daemon whose ports, and whose executors' ports, are all on HOST.
start() {
	host=$1 class=$2
	shift 2
	: >"$scratch/$host.log"
	SPARK_LOCAL_IP=$host SPARK_LOCAL_HOSTNAME=$host SPARK_LOCAL_DIRS=$scratch/$host-local \
		"$SPARK_HOME/bin/spark-class" "org.apache.spark.deploy.$class" --host "$host" --port 0 --webui-port 0 "$@" \
		>>"$scratch/$host.log" 2>&1 &
	pids="$pids $!"
}

# await HOST TEXT waits for a line of a daemon's log.
await() {
	until grep -q "$2" "$scratch/$1.log"; do
		for pid in $pids; do
			if ! kill -0 "$pid" 2>/dev/null; then
				tail -n 20 "$scratch"/*.log >&2
				exit 1
			fi
		done
		sleep 0.2
	done
}

start 127.0.0.1 master.Master
await 127.0.0.1 'New state: ALIVE'
url=$(grep -o 'spark://127.0.0.1:[0-9]*' "$scratch/127.0.0.1.log" | head -n 1)
hosts=$(seq -f '127.0.0.%g' 2 $((workers + 1)))
for host in $hosts; do
	start "$host" worker.Worker --cores "$cores" --memory "$memory" --work-dir "$scratch/$host-work" "$url"
done
for host in $hosts; do
	await "$host" 'Successfully registered with master'
done
echo "cluster.sh: logs are in $scratch; for runner, export SPARK_HOME=$SPARK_HOME" >&2
echo "$url"
wait
