"""Runs SQL statements on a local streaming Flink, and times the last: flink.py PARALLELISM STATEMENT..."""
import sys
import time

from pyflink.common import Configuration
from pyflink.table import EnvironmentSettings, TableEnvironment

parallelism, *statements = sys.argv[1:]
config = Configuration()
for key in ("rest.address", "rest.bind-address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"):
    config.set_string(key, "127.0.0.1")
config.set_string("parallelism.default", parallelism)
config.set_string("table.local-time-zone", "UTC")
# Both make Flink faster than its defaults.
config.set_string("pipeline.object-reuse", "true")
config.set_string("taskmanager.memory.managed.size", "1g")

tables = TableEnvironment.create(EnvironmentSettings.new_instance().with_configuration(config).in_streaming_mode().build())
for statement in statements:
    result = tables.execute_sql(statement)
submitted = time.perf_counter()
result.wait()
print("job seconds:", time.perf_counter() - submitted)
