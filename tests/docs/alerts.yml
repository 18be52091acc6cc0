# For `promtool test rules`: a healthy node fires nothing, and each fault fires its own alert.
rule_files: [../../docs/examples/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="tpudoctor",instance="a"}'
        values: 1x30
      - series: 'tpudoctor_last_run_timestamp_seconds{instance="a"}'
        values: 0+60x30
      - series: 'tpudoctor_chips{instance="a",generation="v5e"}'
        values: 4x30
      - series: 'tpudoctor_finding{instance="a",rule="preempted"}'
        values: 2x30
      - series: 'tpudoctor_verdict{instance="a",verdict="unknown"}'
        values: 0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: []
  - interval: 1m
    input_series:
      - series: 'tpudoctor_chips{instance="a",generation="v5e"}'
        values: 4x9 stale
      - series: 'tpudoctor_chips{instance="a",generation="none"}'
        values: _x10 0x20
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="TpuChipLost"}'
            value: 1
  - interval: 1m
    input_series:
      - series: 'tpudoctor_finding{instance="a",rule="chip-fault"}'
        values: 0x9 3x20
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="TpuNodeFault"}'
            value: 1
  - interval: 1m
    input_series:
      - series: 'tpudoctor_rule_unchecked{instance="a",rule="chip-fault"}'
        values: 1x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="TpuNodeNotJudged"}'
            value: 1
  - interval: 1m
    input_series:
      - series: 'up{job="tpudoctor",instance="a"}'
        values: 1x30
      - series: 'tpudoctor_last_run_timestamp_seconds{instance="a"}'
        values: 0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="TpuCheckIsStale"}'
            value: 1
  - interval: 1m
    input_series:
      - series: 'up{job="tpudoctor",instance="a"}'
        values: 1x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="TpuCheckIsStale"}'
            value: 1
