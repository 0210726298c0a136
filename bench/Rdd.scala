import org.apache.spark.HashPartitioner
import org.apache.spark.sql.SparkSession

/** Twins of examples/wordcount and examples/pagerank. Each returns the rows of its answer, as CSV. */
object Rdd {
  def wordCount(spark: SparkSession, url: String): String =
    spark.sparkContext.textFile(url)
      .flatMap(_.split(' '))
      .map(word => (word, 1L))
      .reduceByKey(_ + _)
      .takeOrdered(20)(Ordering.by { case (word, n) => (-n, word) })
      .map { case (word, n) => s"$word,$n" }
      .mkString("\n")

  def pageRank(spark: SparkSession, url: String): String = {
    import spark.implicits._
    val byPage = new HashPartitioner(spark.sparkContext.defaultParallelism)
    val links = spark.read.parquet(url).as[(Long, Long)].rdd.groupByKey(byPage).mapValues(_.toArray).cache()
    var ranks = links.mapValues(_ => 1.0)
    for (round <- 1 to 10) {
      ranks = links.join(ranks).values
        .flatMap { case (targets, rank) => targets.iterator.map(target => (target, rank / targets.length)) }
        .reduceByKey(byPage, _ + _)
        .mapValues(0.15 + 0.85 * _)
      if (round % 5 == 0) ranks.localCheckpoint().count()
    }
    val best = ranks.takeOrdered(20)(Ordering.by { case (page, rank) => (-rank, page) })
    spark.sparkContext.getPersistentRDDs.values.foreach(_.unpersist())
    best.map { case (page, rank) => f"$page,$rank%.17e" }.mkString("\n")
  }
}
