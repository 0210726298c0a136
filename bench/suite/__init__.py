"""Measures Headwater beside DuckDB, Polars and Spark, and checks that their answers agree."""
