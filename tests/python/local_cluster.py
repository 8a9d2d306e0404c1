"""A Spark cluster with two executor processes, which listens on the loopback address alone.

The web UI is off. Spark has no switch for the status pages of its master and workers.
"""

import contextlib
import os
import sys
from pathlib import Path
from unittest import mock

import pyspark
from pyspark.sql import SparkSession

LOOPBACK = "127.0.0.1"
MASTER = "local-cluster[2,1,1024]"  # workers, the cores of each, and its MiB
SETTINGS = {
    "spark.driver.bindAddress": LOOPBACK,
    "spark.driver.host": LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.task.maxFailures": "1",
    # A busy machine is slow to start Python, and no reason to fail.
    "spark.python.authenticate.socketTimeout": "600s",
    "spark.network.timeout": "600s",
}


def environment(scratch):
    """The variables for it. Workers write into Spark's home, so it gets one in `scratch`."""
    home = scratch / "spark"
    (home / "conf").mkdir(parents=True)
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).parent / part)
    settings = {**SETTINGS, "spark.sql.warehouse.dir": scratch / "warehouse"}
    lines = (f"{key} {value}\n" for key, value in settings.items())
    (home / "conf/spark-defaults.conf").write_text("".join(lines))
    return {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_DIRS": str(scratch),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }


@contextlib.contextmanager
def session(scratch):
    with mock.patch.dict(os.environ, environment(scratch)):
        spark = SparkSession.builder.master(MASTER).getOrCreate()
        driver = spark.sparkContext._gateway.proc
        try:
            spark.sparkContext._jsc.sc().setLogLevel("ERROR")
            yield spark
        finally:
            spark.stop()
            driver.stdin.close()  # at which it exits
            driver.wait()


def descendants(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # it has ended
            for child in children.read_text().split():
                yield int(child)
                yield from descendants(child)


def listening_addresses(pids):
    """Of these processes' TCP sockets, in the kernel's hexadecimal spelling."""
    sockets = set()
    for pid in pids:
        for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                sockets.add(os.readlink(descriptor))
    addresses = set()
    for table in Path("/proc/net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if fields[3] == "0A" and f"socket:[{fields[9]}]" in sockets:
                addresses.add(fields[1].split(":")[0])
    return addresses
