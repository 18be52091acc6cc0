# The part of prometheus.yml that finds the Pods of daemonset.yaml, and names each after its node.
scrape_configs:
  - job_name: tpudoctor
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app=tpudoctor
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
