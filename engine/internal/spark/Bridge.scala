// The bridge between Headwater and Spark. It is compiled against the user's own
// Spark, so it keeps to what Spark 3.5 and 4, and Scala 2.12 and 2.13, share.
//
// In the driver it exchanges lines with the Go program that started it:
//
//   out: listen BIND HOST            in: invitation TEXT
//   out: granted EXECUTOR | revoked EXECUTOR WHY | unfit EXECUTOR WHY | ready
//   in:  run SET LABEL PLACES...     one field a task, its places between commas
//   in:  cancel SET
//   out: ended SET settled | ended SET spent | ended SET failed MESSAGE
//
// In each executor it keeps one Go worker: see cluster.ServeIfWorker.
package headwater

import java.io.{BufferedReader, File, IOException, InputStream, InputStreamReader, OutputStream}
import java.nio.charset.StandardCharsets.UTF_8
import java.util.Collections
import java.util.concurrent.{CompletableFuture, ConcurrentHashMap, LinkedBlockingQueue, TimeUnit}
import java.util.concurrent.atomic.AtomicLong

import scala.concurrent.ExecutionContext
import scala.util.{Failure, Success, Try}

import org.apache.spark.{FutureAction, SparkConf, SparkContext, SparkFiles}
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, PluginContext, SparkPlugin}
import org.apache.spark.scheduler.{SparkListener, SparkListenerExecutorAdded, SparkListenerExecutorRemoved}

/** One end of an exchange of marked lines. Other lines that come in go to the log. */
class Lines(in: InputStream, out: OutputStream) {
  private val mark = "headwater\t"
  private val reader = new BufferedReader(new InputStreamReader(in, UTF_8))

  def say(fields: Any*): Unit = synchronized {
    out.write(fields.map(String.valueOf(_).replaceAll("[\t\r\n]+", " ")).mkString(mark, "\t", "\n").getBytes(UTF_8))
    out.flush()
  }

  /** The fields of the next line, or none at the end. */
  @annotation.tailrec
  final def hear(): List[String] = Try(reader.readLine()).getOrElse(null) match {
    case null => Nil
    case line if line.contains(mark) => line.drop(line.indexOf(mark) + mark.length).split("\t", -1).toList
    case line => System.err.println(line); hear()
  }

  def each(f: List[String] => Unit): Unit = Iterator.continually(hear()).takeWhile(_.nonEmpty).foreach(f)
}

object Background {
  def apply(name: String)(body: => Unit): Unit = {
    val thread = new Thread(() => body, name)
    thread.setDaemon(true)
    thread.start()
  }
}

object Bridge {
  val go = new Lines(System.in, System.out)
  val orders = new LinkedBlockingQueue[List[String]]
  private val jobs = new ConcurrentHashMap[String, FutureAction[Unit]]

  def main(args: Array[String]): Unit = {
    Background("headwater-orders") {
      go.each(orders.put)
      System.exit(0) // Spark's shutdown hook ends the application
    }
    val conf = new SparkConf
    conf.set("spark.plugins", (conf.getOption("spark.plugins").toList :+ classOf[Plugin].getName).mkString(","))
    val spark = new SparkContext(conf)
    go.say("ready")
    while (!spark.isStopped) orders.poll(1, TimeUnit.SECONDS) match {
      case "run" :: set :: label :: places =>
        Try(run(spark, set, label, places)).failed.foreach(e => go.say("ended", set, "failed", e.getMessage))
      case List("cancel", set) => Option(jobs.get(set)).foreach(_.cancel())
      case _ =>
    }
    System.exit(1)
  }

  private def run(spark: SparkContext, set: String, label: String, places: List[String]): Unit = {
    val tasks = places.toVector.map(_.split(",").filter(_.nonEmpty).toSeq).zipWithIndex.map(_.swap)
    spark.setCallSite(label)
    spark.setJobGroup(set, label, interruptOnCancel = true)
    val job = spark.submitJob[Int, Unit, Unit](spark.makeRDD(tasks), new Attempt(set), tasks.indices, (_, _) => (), ())
    jobs.put(set, job)
    job.onComplete { outcome =>
      jobs.remove(set)
      outcome match {
        case Success(_) => go.say("ended", set, "settled")
        case Failure(e) if e.getCause.isInstanceOf[AttemptFailed] => go.say("ended", set, "spent")
        case Failure(e) => go.say("ended", set, "failed", String.valueOf(e.getMessage).takeWhile(_ != '\n'))
      }
    }(ExecutionContext.global)
  }
}

/** A Spark task. It is a class because Spark parses the bytecode of a closure for every job. */
class Attempt(set: String) extends (Iterator[Int] => Unit) with Serializable {
  def apply(index: Iterator[Int]): Unit = if (!Executor.worker().attempt(set, index.next())) throw new AttemptFailed
}

/** Has no details, since those may quote rows or credentials. */
class AttemptFailed extends Exception("the attempt failed; Headwater's driver has the error", null, false, false)

/** The invitation holds a secret, so it goes by RPC: settings show in logs and in the UI. */
class Plugin extends SparkPlugin {
  def driverPlugin(): DriverPlugin = new DriverPlugin {
    private val postings = new ConcurrentHashMap[String, Array[String]]
    @volatile private var invitation = ""

    override def init(spark: SparkContext, context: PluginContext): java.util.Map[String, String] = {
      val host = spark.getConf.get("spark.driver.host")
      Bridge.go.say("listen", spark.getConf.get("spark.driver.bindAddress", host), host)
      invitation = Bridge.orders.take().last
      spark.addSparkListener(new SparkListener {
        override def onExecutorAdded(e: SparkListenerExecutorAdded): Unit = {
          Bridge.go.say("granted", e.executorId)
          val slots = e.executorInfo.totalCores / context.conf.getInt("spark.task.cpus", 1)
          postings.put(e.executorId, Array(invitation, e.executorId, e.executorInfo.executorHost, slots.toString))
        }
        override def onExecutorRemoved(e: SparkListenerExecutorRemoved): Unit = Bridge.go.say("revoked", e.executorId, e.reason)
      })
      Collections.emptyMap()
    }

    override def receive(message: Any): AnyRef = message match {
      case Array("posting", executor: String) => postings.getOrDefault(executor, Array.empty[String])
      case Array("unfit", executor, why) => Bridge.go.say("unfit", executor, why); ""
    }
  }

  def executorPlugin(): ExecutorPlugin = new ExecutorPlugin {
    override def init(context: PluginContext, extra: java.util.Map[String, String]): Unit = {
      Executor.context = context
      Background("headwater-start")(Try(Executor.worker())) // the driver has been told of a failure
    }
  }
}

object Executor {
  @volatile var context: PluginContext = _
  private var current: Worker = _

  /** This executor's worker, which is started again if it has died. */
  def worker(): Worker = synchronized {
    if (current == null || !current.alive) {
      try current = start()
      catch { case e: IOException => context.ask(Array("unfit", context.executorID, e.getMessage)); throw e }
    }
    current
  }

  private def start(): Worker = context.ask(Array("posting", context.executorID)) match {
    case Array(invitation, executor, host, slots) =>
      val scratch = List("LOCAL_DIRS", "SPARK_EXECUTOR_DIRS", "SPARK_LOCAL_DIRS").flatMap(sys.env.get).flatMap(_.split("[,:]")).headOption
      new Worker(invitation, executor, host, slots, new File(scratch.getOrElse(sys.props("java.io.tmpdir"))).getAbsolutePath)
    case _ => Thread.sleep(20); start() // the driver's listener has yet to hear of this executor
  }
}

/** A Go process. Its input ends when this JVM does, however that ends, and then it exits. */
class Worker(posting: Any*) {
  private val process = {
    val program = new File(SparkFiles.get("headwater-worker")).getAbsoluteFile
    val builder = new ProcessBuilder(program.getPath).directory(program.getParentFile).redirectError(ProcessBuilder.Redirect.INHERIT)
    builder.environment.put("HEADWATER_WORKER", "1")
    builder.start()
  }
  private val go = new Lines(process.getInputStream, process.getOutputStream)
  private val tickets = new AtomicLong
  private val verdicts = new ConcurrentHashMap[String, CompletableFuture[Boolean]]
  @volatile var alive = true

  go.say(posting: _*)
  go.hear() match {
    case List("ready") =>
    case List("unfit", why) => throw new IOException(why)
    case _ => throw new IOException(s"it exited with status ${process.waitFor()}; see the executor's log")
  }
  Background("headwater-verdicts") {
    go.each(fields => verdicts.remove(fields.head).complete(fields.last == "settled"))
    alive = false
    verdicts.values.forEach(_.complete(false))
  }

  /** Offers the driver a slot, and returns whether that settled the task. */
  def attempt(set: String, index: Int): Boolean = {
    val (ticket, verdict) = (tickets.incrementAndGet().toString, new CompletableFuture[Boolean])
    verdicts.put(ticket, verdict)
    alive && Try(go.say(ticket, set, index)).isSuccess && verdict.get()
  }
}
