# Spark's own Pi example, in local mode. It needs Java, and `pip install pyspark` on the service's
# PATH. The result is in the run's output, where the address of Spark's page is a link.
#
#   jobclock apply examples/spark.yaml && jobclock run spark-pi --wait

jobs:
  - name: spark-pi
    description: Estimates pi with Spark.
    timeout: 10m
    params: {PARTITIONS: 10}
    env: {SPARK_LOCAL_IP: 127.0.0.1}
    script: |
      spark-submit --master 'local[2]' "$(find_spark_home.py)/examples/src/main/python/pi.py" "$PARTITIONS"
