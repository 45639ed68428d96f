"""The systems that are compared, one to a module. `base` has the roles that they can play."""

from fleetbench.systems.base import System
from fleetbench.systems.clickhouse import ClickHouse
from fleetbench.systems.duckdb import DuckDb
from fleetbench.systems.groundtrack import Groundtrack
from fleetbench.systems.influxdb import InfluxDb
from fleetbench.systems.questdb import QuestDb
from fleetbench.systems.redis import Redis
from fleetbench.systems.victoriametrics import VictoriaMetrics

SYSTEMS: list[type[System]] = [
    Groundtrack,
    QuestDb,
    ClickHouse,
    DuckDb,
    Redis,
    VictoriaMetrics,
    InfluxDb,
]
