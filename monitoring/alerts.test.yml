# Run with `promtool test rules monitoring/alerts.test.yml`.
# Each check lists every alert that has fired so far, so a rule that fires out of turn fails it too.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy node is silent
    interval: 1m
    input_series:
      - &up
        series: up{job="groundtrack", instance="a"}
        values: 1x60
      - series: groundtrack_writable{job="groundtrack", instance="a"}
        values: 1x60
      - series: groundtrack_partitions{job="groundtrack", instance="a"}
        values: 8x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="a"}
        values: 8x60
      - series: groundtrack_blocks{job="groundtrack", instance="a"}
        values: 20x60
      - series: groundtrack_lag_seconds{job="groundtrack", instance="a", reader="live"}
        values: 1x60
      - series: groundtrack_lag_seconds{job="groundtrack", instance="a", reader="seal"}
        values: 4x60
      - series: groundtrack_source_lag_messages{job="groundtrack", instance="a"}
        values: 500x60
      - series: groundtrack_readings_accepted_total{job="groundtrack", instance="a"}
        values: 0+60000x60
      - series: groundtrack_readings_rejected_total{job="groundtrack", instance="a"}
        values: 0+5x60
      - series: groundtrack_readings_implausible_total{job="groundtrack", instance="a"}
        values: 3x60
      - series: groundtrack_dead_letters_total{job="groundtrack", instance="a"}
        values: 2x60
      - series: groundtrack_hbase_retries_total{job="groundtrack", instance="a"}
        values: 7x60
      - series: groundtrack_kafka_retries_total{job="groundtrack", instance="a"}
        values: 7x60
      - series: groundtrack_request_seconds_count{job="groundtrack", instance="a", activity="ingest", status="200"}
        values: 0+100x60
      - series: groundtrack_request_seconds_count{job="groundtrack", instance="a", activity="ingest", status="503"}
        values: 0+1x60
      - series: groundtrack_request_seconds_bucket{job="groundtrack", instance="a", le="0.4096", activity="ingest", status="200"}
        values: 0+100x60
      - series: groundtrack_request_seconds_bucket{job="groundtrack", instance="a", le="6.5536", activity="ingest", status="200"}
        values: 0+100x60
      - series: groundtrack_request_seconds_bucket{job="groundtrack", instance="a", le="+Inf", activity="ingest", status="200"}
        values: 0+100x60
      - series: groundtrack_hbase_call_seconds_bucket{job="groundtrack", instance="a", le="0.4096"}
        values: 0+100x60
      - series: groundtrack_hbase_call_seconds_bucket{job="groundtrack", instance="a", le="6.5536"}
        values: 0+100x60
      - series: groundtrack_hbase_call_seconds_bucket{job="groundtrack", instance="a", le="+Inf"}
        values: 0+100x60
      - series: groundtrack_kafka_append_seconds_bucket{job="groundtrack", instance="a", le="0.4096"}
        values: 0+100x60
      - series: groundtrack_kafka_append_seconds_bucket{job="groundtrack", instance="a", le="6.5536"}
        values: 0+100x60
      - series: groundtrack_kafka_append_seconds_bucket{job="groundtrack", instance="a", le="+Inf"}
        values: 0+100x60
    promql_expr_test:
      - expr: &firing count by (alertname) (max_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 60m
        exp_samples: []

  - name: a short failover is silent
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_writable{job="groundtrack", instance="a"}
        values: 1x9 0 1x49
      - series: groundtrack_partitions{job="groundtrack", instance="a"}
        values: 8x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="a"}
        values: 8x9 4 4 8x48
      - series: groundtrack_lag_seconds{job="groundtrack", instance="a", reader="seal"}
        values: 1x9 70 130 1x48
      - series: groundtrack_hbase_retries_total{job="groundtrack", instance="a"}
        values: 0x9 40 80x49
      - series: groundtrack_kafka_retries_total{job="groundtrack", instance="a"}
        values: 0x9 40 80x49
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples: []

  - name: no node is scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="GroundtrackAbsent"}', value: 1}

  - name: the only node is down
    interval: 1m
    input_series:
      - series: up{job="groundtrack", instance="a"}
        values: 0x60
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="GroundtrackAbsent"}', value: 1}
          - {labels: '{alertname="GroundtrackNodeDown"}', value: 1}

  - name: one node of two is down, and the other takes its partitions
    interval: 1m
    input_series:
      - *up
      - series: up{job="groundtrack", instance="b"}
        values: 0x60
      - series: groundtrack_partitions{job="groundtrack", instance="a"}
        values: 8x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="a"}
        values: 4 8x59
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="GroundtrackNodeDown"}', value: 1}

  - name: writes cannot be acknowledged
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_writable{job="groundtrack", instance="a"}
        values: 0x60
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="GroundtrackNotWritable"}', value: 1}

  - name: two nodes share the partitions
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_partitions{job="groundtrack", instance="a"}
        values: 8x60
      - series: groundtrack_partitions{job="groundtrack", instance="b"}
        values: 8x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="a"}
        values: 4x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="b"}
        values: 4x60
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples: []

  - name: a partition has no owner
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_partitions{job="groundtrack", instance="a"}
        values: 8x60
      - series: groundtrack_partitions{job="groundtrack", instance="b"}
        values: 8x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="a"}
        values: 4x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="b"}
        values: 3x60
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="GroundtrackPartitionsUnowned"}', value: 1}

  - name: a partition has two owners
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_partitions{job="groundtrack", instance="a"}
        values: 8x60
      - series: groundtrack_partitions{job="groundtrack", instance="b"}
        values: 8x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="a"}
        values: 4x60
      - series: groundtrack_partitions_owned{job="groundtrack", instance="b"}
        values: 5x60
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="GroundtrackPartitionsOwnedTwice"}', value: 1}

  - name: a tenth of the requests fail
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_request_seconds_count{job="groundtrack", instance="a", activity="ingest", status="200"}
        values: 0+90x60
      - series: groundtrack_request_seconds_count{job="groundtrack", instance="a", activity="ingest", status="503"}
        values: 0+10x60
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="GroundtrackRequestsFailing"}', value: 1}

  - name: tracks are slow
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_request_seconds_bucket{job="groundtrack", instance="a", le="0.4096", activity="track", status="200"}
        values: 0+90x60
      - series: groundtrack_request_seconds_bucket{job="groundtrack", instance="a", le="6.5536", activity="track", status="200"}
        values: 0+100x60
      - series: groundtrack_request_seconds_bucket{job="groundtrack", instance="a", le="+Inf", activity="track", status="200"}
        values: 0+100x60
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GroundtrackRequestsSlow"}', value: 1}

  - name: live state is behind
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_lag_seconds{job="groundtrack", instance="a", reader="live"}
        values: 31x60
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="GroundtrackLiveStateBehind"}', value: 1}

  - name: history is behind
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_lag_seconds{job="groundtrack", instance="a", reader="seal"}
        values: 61x60
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="GroundtrackHistoryBehind"}', value: 1}

  - name: blocks pass 64 and stay there
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_blocks{job="groundtrack", instance="a"}
        values: 64x19 65x40
    promql_expr_test:
      - expr: *firing
        eval_time: 34m
        exp_samples: []
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="GroundtrackMergingBehind"}', value: 1}

  - name: the source's backlog grows
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_source_lag_messages{job="groundtrack", instance="a"}
        values: 200000+1000x60
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GroundtrackSourceBehind"}', value: 1}

  - name: a large backlog that shrinks is silent
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_source_lag_messages{job="groundtrack", instance="a"}
        values: 9000000-1000x60
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples: []

  - name: calls to HBase keep failing
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_hbase_retries_total{job="groundtrack", instance="a"}
        values: 0+5x60
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GroundtrackHBaseRetrying"}', value: 1}

  - name: calls to Kafka keep failing
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_kafka_retries_total{job="groundtrack", instance="a"}
        values: 0+5x60
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GroundtrackKafkaRetrying"}', value: 1}

  - name: HBase is slow
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_hbase_call_seconds_bucket{job="groundtrack", instance="a", le="0.4096"}
        values: 0+90x60
      - series: groundtrack_hbase_call_seconds_bucket{job="groundtrack", instance="a", le="6.5536"}
        values: 0+100x60
      - series: groundtrack_hbase_call_seconds_bucket{job="groundtrack", instance="a", le="+Inf"}
        values: 0+100x60
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GroundtrackHBaseSlow"}', value: 1}

  - name: Kafka is slow
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_kafka_append_seconds_bucket{job="groundtrack", instance="a", le="0.4096"}
        values: 0+90x60
      - series: groundtrack_kafka_append_seconds_bucket{job="groundtrack", instance="a", le="6.5536"}
        values: 0+100x60
      - series: groundtrack_kafka_append_seconds_bucket{job="groundtrack", instance="a", le="+Inf"}
        values: 0+100x60
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GroundtrackKafkaSlow"}', value: 1}

  - name: readings stop
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_readings_accepted_total{job="groundtrack", instance="a"}
        values: 0+100x10 1000x50
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples: []
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="GroundtrackNoReadings"}', value: 1}

  - name: one reading in 50 is refused
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_readings_accepted_total{job="groundtrack", instance="a"}
        values: 0+980x60
      - series: groundtrack_readings_rejected_total{job="groundtrack", instance="a"}
        values: 0+20x60
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GroundtrackReadingsRejected"}', value: 1}

  - name: a sender's clock stays ahead
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_readings_implausible_total{job="groundtrack", instance="a"}
        values: 0+1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="GroundtrackImplausibleTimes"}', value: 1}

  - name: one message is set aside
    interval: 1m
    input_series:
      - *up
      - series: groundtrack_dead_letters_total{job="groundtrack", instance="a"}
        values: 0x9 1x50
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="GroundtrackDeadLetters"}', value: 1}
