"""The cluster benchmark: Groundtrack on HBase and Kafka, beside the textbook design on that HBase.

`services` runs the servers, and each run has a `namespace` on them. `stores` holds a set in either
design. `traffic` drives a live fleet, which `probes` and `usage` watch.
"""
