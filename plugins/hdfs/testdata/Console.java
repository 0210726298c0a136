import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.server.namenode.ha.HATestUtil;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.TextInputFormat;

/**
 * The example cluster, with Hadoop's own client, at the tests' command. It answers each line of
 * standard input with one line, and ends when the input does.
 */
public final class Console {
  private final MiniDFSCluster dfs;
  private final Configuration conf = new Configuration();
  private final DistributedFileSystem fs;
  private final Map<Path, FSDataOutputStream> open = new HashMap<>();
  private int active = 0;

  private Console(Cluster cluster) throws Exception {
    dfs = cluster.dfs;
    cluster.site.forEach(setting -> conf.set(setting.getKey(), setting.getValue()));
    fs = (DistributedFileSystem) FileSystem.get(conf);
  }

  /**
   * For a split that spans blocks, Hadoop names each host by its IP address, which all of these
   * datanodes share. So the topology that it works from is given their host names instead.
   */
  private static final class ByHostName extends TextInputFormat {
    @Override
    protected FileStatus[] listStatus(JobConf job) throws IOException {
      FileStatus[] files = super.listStatus(job);
      for (var file : files) {
        for (var block : ((LocatedFileStatus) file).getBlockLocations()) {
          String[] paths = block.getTopologyPaths();
          for (int i = 0; i < paths.length; i++) {
            paths[i] = paths[i].replace("127.0.0.1", block.getHosts()[i]);
          }
          block.setTopologyPaths(paths);
        }
      }
      return files;
    }
  }

  private String obey(String[] words) throws Exception {
    Path path = new Path(words.length > 1 ? words[1] : "/");
    switch (words[0]) {
      case "put" -> { // PATH LOCAL BLOCK_SIZE REPLICAS
        try (var out = fs.create(path, true, 4096, Short.parseShort(words[4]), Long.parseLong(words[3]))) {
          Files.copy(new File(words[2]).toPath(), out);
        }
        // A file is closed once one datanode has reported its last block. The others may be late.
        for (int tries = 0; tries < 1000 && !fs.getFileStatus(path).isErasureCoded() && Arrays.stream(fs.getFileBlockLocations(path, 0, Long.MAX_VALUE))
            .anyMatch(block -> block.getStorageIds().length < Integer.parseInt(words[4])); tries++) {
          Thread.sleep(10);
        }
      }
      case "get" -> { // GLOB LOCAL
        try (var out = Files.newOutputStream(new File(words[2]).toPath())) {
          for (var file : fs.globStatus(path)) {
            try (var in = fs.open(file.getPath())) {
              in.transferTo(out);
            }
          }
        }
      }
      case "flush" -> { // PATH LOCAL
        if (!open.containsKey(path)) {
          open.put(path, fs.create(path));
        }
        Files.copy(new File(words[2]).toPath(), open.get(path));
        open.get(path).hflush();
      }
      case "close" -> open.remove(path).close();
      case "chmod" -> fs.setPermission(path, new FsPermission(words[2]));
      case "describe" -> {
        var status = fs.getFileStatus(path);
        return status.getPermission() + " " + status.getOwner() + " " + status.getReplication() + " " + status.getBlockSize();
      }
      case "erasure-code" -> {
        fs.enableErasureCodingPolicy(words[2]);
        fs.mkdirs(path);
        fs.setErasureCodingPolicy(path, words[2]);
      }
      case "splits" -> { // PATH MIN_PARTITIONS
        var job = new JobConf(conf);
        var format = new ByHostName();
        format.configure(job);
        FileInputFormat.setInputPaths(job, path);
        var splits = new ArrayList<String>();
        for (var split : format.getSplits(job, Integer.parseInt(words[2]))) {
          var s = (FileSplit) split;
          String hosts = String.join(",", Arrays.stream(s.getLocations()).sorted().toList());
          splits.add(s.getPath().getName() + " " + s.getStart() + " " + s.getLength() + " " + hosts);
        }
        return String.join(";", splits);
      }
      case "corrupt", "lose" -> { // PATH BLOCK DATANODE...
        var block = fs.getClient().getLocatedBlocks(words[1], 0).get(Integer.parseInt(words[2])).getBlock();
        for (int i = 3; i < words.length; i++) {
          try (var replica = new RandomAccessFile(dfs.getBlockFile(Integer.parseInt(words[i]), block), "rw")) {
            if (words[0].equals("lose")) {
              replica.setLength(0);
            } else {
              replica.seek(replica.length() / 2);
              replica.writeBytes("not what was written");
            }
          }
        }
        return block.getBlockName();
      }
      case "stop-datanode" -> { // PORT
        for (int i = 0; i < dfs.getDataNodes().size(); i++) {
          if (dfs.getDataNodes().get(i).getXferPort() == Integer.parseInt(words[1])) {
            // It stops serving at once, but may then wait for ever on a namenode that has crashed.
            Thread stopping = new Thread(dfs.getDataNodes().get(i)::shutdown);
            stopping.setDaemon(true);
            stopping.start();
            stopping.join(10_000);
            return "";
          }
        }
        throw new IllegalArgumentException("no datanode has that port");
      }
      case "fail-over" -> { // how: "gently", or "by-crash"
        HATestUtil.waitForStandbyToCatchUp(dfs.getNameNode(active), dfs.getNameNode(1 - active));
        if (words[1].equals("gently")) {
          dfs.transitionToStandby(active);
        } else {
          dfs.shutdownNameNode(active);
        }
        Thread.sleep(500); // for that long, no namenode is active
        dfs.transitionToActive(active = 1 - active);
      }
      default -> throw new IllegalArgumentException("unknown command");
    }
    return "";
  }

  public static void main(String[] args) {
    try {
      var cluster = new Cluster(args);
      var console = new Console(cluster);
      System.out.println(cluster.url());
      var in = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = in.readLine()) != null; ) {
        try {
          System.out.println("ok " + console.obey(line.split("\t")));
        } catch (Exception failure) {
          System.out.println(failure.toString().replace('\n', ' '));
        }
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
    }
    System.exit(0);
  }
}
