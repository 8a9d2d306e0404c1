"""Spark 4 imports each module whose name begins with pyspark_, and takes its DefaultSource."""

from gpuprof._spark_source import TraceSource as DefaultSource

__all__ = ["DefaultSource"]
