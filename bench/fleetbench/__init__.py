"""The fleet benchmark: Groundtrack beside its peers, on the same data and the same machine.

`sets` makes the data, `systems` runs each store, `load` drives them, and `measures` turns those
three into `results`, which `report` prints. `cluster` is a second benchmark, on HBase and Kafka.
"""
