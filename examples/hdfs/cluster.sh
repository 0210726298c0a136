#!/bin/sh
set -eu

usage() {
	cat <<'END'
Usage: cluster.sh [FLAG]...

Runs a throwaway HDFS on this machine: one namenode, and three datanodes named
127.0.0.2, 127.0.0.3 and 127.0.0.4 on three racks, with 1 MiB blocks. It prints
its URL when it is ready. Ctrl-C or SIGTERM stops it and deletes its files.
It needs a JDK (17 to 21), and Maven to fetch Hadoop the first time.

  --port N         the namenode's port (default: any free one)
  --replication N  replicas of each block (default: 3)
  --ha             two namenodes, as the name service hdfs://mini
  --conf-dir DIR   write the clients' configuration there, for HADOOP_CONF_DIR
  -D KEY=VALUE     any other Hadoop setting, such as -D dfs.blocksize=128m
  --classpath      only print the class path of Hadoop and Cluster.java
END
}

if [ "${1-}" = --help ]; then
	usage
	exit
fi

here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/headwater/hdfs-$(cat "$here/pom.xml" "$here/Cluster.java" | cksum | cut -d ' ' -f 1)
if [ ! -f "$cache/classpath" ]; then
	mkdir -p "$cache"
	jars=$(mktemp "$cache/jars.XXXXXX")
	mvn --batch-mode --quiet --file "$here/pom.xml" -Dmdep.outputFile="$jars" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath >&2
	javac -proc:none -cp "$(cat "$jars")" -d "$cache" "$here/Cluster.java"
	mv "$jars" "$cache/classpath"
fi
classpath=$cache:$(cat "$cache/classpath")

if [ "${1-}" = --classpath ]; then
	echo "$classpath"
	exit
fi
exec java -Xmx512m -XX:+UseSerialGC -Dorg.slf4j.simpleLogger.defaultLogLevel=error -cp "$classpath" Cluster "$@"
