import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.ha.HATestUtil;

/** Hadoop's MiniDFSCluster with three datanodes, on loopback. See cluster.sh. */
public final class Cluster {
  private static final String[] HOSTS = {"127.0.0.2", "127.0.0.3", "127.0.0.4"};
  private static final String[] RACKS = {"/rack1", "/rack2", "/rack3"};
  private static final String NAME_SERVICE = "mini";

  public final MiniDFSCluster dfs;
  /** What a client of this cluster has in its configuration. */
  public final Configuration site = new Configuration(false);

  public Cluster(String[] args) throws IOException {
    site.set("dfs.blocksize", "1m");
    site.set("dfs.replication", "3");
    boolean ha = false;
    int port = 0;
    Path confDir = null;
    for (var rest = new ArrayDeque<>(List.of(args)); !rest.isEmpty(); ) {
      String flag = rest.pop();
      switch (flag) {
        case "--ha" -> ha = true;
        case "--port" -> port = Integer.parseInt(rest.pop());
        case "--replication" -> site.set("dfs.replication", rest.pop());
        case "--conf-dir" -> confDir = Path.of(rest.pop());
        case "-D" -> {
          String[] setting = rest.pop().split("=", 2);
          site.set(setting[0], setting[1]);
        }
        default -> throw new IllegalArgumentException("unknown flag " + flag + ": see cluster.sh --help");
      }
    }

    var conf = new HdfsConfiguration();
    // On one machine every datanode is busy at once, which would leave blocks without replicas.
    conf.setBoolean("dfs.namenode.redundancy.considerLoad", false);
    site.forEach(setting -> conf.set(setting.getKey(), setting.getValue()));
    File data = Files.createTempDirectory("hdfs-cluster").toFile();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> FileUtil.fullyDelete(data)));
    var builder = new MiniDFSCluster.Builder(conf, data).numDataNodes(HOSTS.length).hosts(HOSTS).racks(RACKS);
    dfs = (ha ? builder.nnTopology(MiniDFSNNTopology.simpleHATopology()) : builder.nameNodePort(port)).build();
    if (ha) {
      dfs.transitionToActive(0);
      HATestUtil.setFailoverConfigurations(dfs, site, NAME_SERVICE);
    } else {
      site.set("fs.defaultFS", "hdfs://localhost:" + dfs.getNameNodePort());
    }
    dfs.waitActive();

    if (confDir != null) {
      try (OutputStream out = Files.newOutputStream(Files.createDirectories(confDir).resolve("core-site.xml"))) {
        site.writeXml(out);
      }
    }
  }

  public String url() {
    return site.get("fs.defaultFS");
  }

  public static void main(String[] args) {
    try {
      System.out.println(new Cluster(args).url());
      Thread.currentThread().join();
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1); // servers that did start would keep the process alive
    }
  }
}
