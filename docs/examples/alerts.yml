# Prometheus rules for the metrics of daemonset.yaml. They expect its scrape job to be named tpudoctor.
groups:
  - name: tpudoctor
    rules:
      - alert: TpuChipLost
        expr: max by (instance) (tpudoctor_chips) < max by (instance) (max_over_time(tpudoctor_chips[1d]))
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has fewer chips than it had."
      - alert: TpuNodeFault
        expr: tpudoctor_finding == 3
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has the fault {{ $labels.rule }}."
      - alert: TpuNodeNotJudged
        expr: max by (instance) (tpudoctor_verdict{verdict="unknown"} == 1 or tpudoctor_rule_unchecked)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "tpudoctor cannot see all of {{ $labels.instance }}."
      - alert: TpuCheckIsStale
        expr: up{job="tpudoctor"} unless on (instance) time() - tpudoctor_last_run_timestamp_seconds < 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has not been checked for ten minutes."
