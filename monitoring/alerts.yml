# Prometheus alerts for one Groundtrack cluster, scraped as the job `groundtrack`.
# `critical` means that requests fail or readings go unstored. A `warning` can wait until morning.
groups:
  - name: groundtrack-availability
    rules:
      - alert: GroundtrackAbsent
        expr: absent(up{job="groundtrack"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No Groundtrack node answers Prometheus.
          action: Start a node. If one runs, check the targets of the scrape job named groundtrack.

      - alert: GroundtrackNodeDown
        expr: up{job="groundtrack"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
          action: Read the end of the node's log, and start it again.

      - alert: GroundtrackNotWritable
        expr: groundtrack_writable{job="groundtrack"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot acknowledge writes."
          action: GET /health gives the reason. Check Kafka and HBase, or a lone node's disk.

      # The counts differ for a moment whenever a node joins or leaves.
      - alert: GroundtrackPartitionsUnowned
        expr: |
          max by (job) (groundtrack_partitions{job="groundtrack"})
            - sum by (job) (groundtrack_partitions_owned{job="groundtrack"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions have no owner, so their history is not reaching HBase."
          action: >-
            Check that Prometheus scrapes every node, then look for Kafka errors in the nodes' logs.
            Act before Kafka's retention drops readings that are not yet in HBase.

      - alert: GroundtrackPartitionsOwnedTwice
        expr: |
          sum by (job) (groundtrack_partitions_owned{job="groundtrack"})
            - max by (job) (groundtrack_partitions{job="groundtrack"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The nodes claim {{ $value }} more partitions than the log has.
          action: >-
            Check that the job scrapes one cluster, and each node once. Then restart any node that
            has lost touch with Kafka.

      - alert: GroundtrackRequestsFailing
        expr: |
          sum by (job, instance) (rate(groundtrack_request_seconds_count{job="groundtrack", status=~"5.."}[5m]))
            / sum by (job, instance) (rate(groundtrack_request_seconds_count{job="groundtrack"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."
          action: >-
            A 503 means overload or an outage of Kafka or HBase; if those are well, add a node.
            For other statuses, read the node's log.

      - alert: GroundtrackRequestsSlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, activity, le) (
            rate(groundtrack_request_seconds_bucket{job="groundtrack", activity!="other"}[5m]))) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One {{ $labels.activity }} request in 100 takes over 2 s on {{ $labels.instance }}.
          action: Look at Kafka's latency for ingest, at HBase's for tracks, and at the node's CPU for all.

  - name: groundtrack-backlog
    rules:
      # Both lags are under 5 s in health.
      - alert: GroundtrackLiveStateBehind
        expr: groundtrack_lag_seconds{job="groundtrack", reader="live"} > 30
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Live state on {{ $labels.instance }} is {{ $value | humanizeDuration }} behind the log.
          action: Check the node's CPU and its link to Kafka. Send queries to other nodes meanwhile.

      - alert: GroundtrackHistoryBehind
        expr: groundtrack_lag_seconds{job="groundtrack", reader="seal"} > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}'s share of history is {{ $value | humanizeDuration }} behind the log."
          action: >-
            Check HBase, and if it is well, add a node. The readings wait in Kafka, so keep its
            retention longer than the lag.

      - alert: GroundtrackMergingBehind
        expr: groundtrack_blocks{job="groundtrack"} > 64
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A partition on {{ $labels.instance }} has {{ $value }} blocks waiting to be merged.
          action: Check HBase's latency and the node's CPU. Add a region server or a node.

      # A backlog that shrinks needs nobody, however large it is.
      - alert: GroundtrackSourceBehind
        expr: |
          groundtrack_source_lag_messages{job="groundtrack"} > 100000
            and deriv(groundtrack_source_lag_messages{job="groundtrack"}[10m]) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanize }} messages behind the source topic, and not gaining."
          action: Check that the node is writable. Add nodes, up to the source topic's number of partitions.

  - name: groundtrack-back-ends
    rules:
      # A failover brings one burst of retries, which leaves the window before `for` has passed.
      - alert: GroundtrackHBaseRetrying
        expr: rate(groundtrack_hbase_retries_total{job="groundtrack"}[2m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps repeating calls to HBase."
          action: Look for dead or overloaded region servers, and for regions stuck in transition.

      - alert: GroundtrackKafkaRetrying
        expr: rate(groundtrack_kafka_retries_total{job="groundtrack"}[2m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps repeating calls to Kafka."
          action: Look for dead brokers, and for partitions with too few replicas in sync.

      - alert: GroundtrackHBaseSlow
        expr: histogram_quantile(0.99, rate(groundtrack_hbase_call_seconds_bucket{job="groundtrack"}[5m])) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One call in 100 from {{ $labels.instance }} to HBase takes over 2 s.
          action: Check the region servers' garbage collection, compaction queues and disks.

      - alert: GroundtrackKafkaSlow
        expr: histogram_quantile(0.99, rate(groundtrack_kafka_append_seconds_bucket{job="groundtrack"}[5m])) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One append in 100 from {{ $labels.instance }} to Kafka takes over 2 s.
          action: Check the brokers' disks and network. An append waits for the slowest replica in sync.

  # These are faults of the senders, so each is one alert for the whole cluster.
  - name: groundtrack-readings
    rules:
      - alert: GroundtrackNoReadings
        expr: sum by (job) (rate(groundtrack_readings_accepted_total{job="groundtrack"}[5m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No reading has been accepted for half an hour.
          action: Check the gateways, their tokens and the source topic. Mute this for hours when the fleet rests.

      - alert: GroundtrackReadingsRejected
        expr: |
          sum by (job) (rate(groundtrack_readings_rejected_total{job="groundtrack"}[5m]))
            / sum by (job) (
              rate(groundtrack_readings_rejected_total{job="groundtrack"}[5m])
              + rate(groundtrack_readings_accepted_total{job="groundtrack"}[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of readings are refused as invalid."
          action: The replies to the senders give the reason for each. Look for new firmware or a changed gateway.

      - alert: GroundtrackImplausibleTimes
        expr: sum by (job) (rate(groundtrack_readings_implausible_total{job="groundtrack"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Readings keep arriving that are dated over a day ahead.
          action: Check the senders' clocks and their unit of time, and the nodes' own clocks.

      - alert: GroundtrackDeadLetters
        expr: sum by (job) (increase(groundtrack_dead_letters_total{job="groundtrack"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages of the source topic could not be stored, and were set aside.
          action: Read the dead letters, mend their producer, and send them again.
