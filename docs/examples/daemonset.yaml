# Checks each TPU node every minute, and serves the result to Prometheus on port 9177. It also serves
# `tpudoctor slice --selector app=tpudoctor --scope node` and `kubectl exec POD -- tpudoctor ps`.
# It requests no chips. Set the first image to your own.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tpudoctor
spec:
  selector:
    matchLabels:
      app: tpudoctor
  template:
    metadata:
      labels:
        app: tpudoctor
    spec:
      hostPID: true  # to see the holders
      hostNetwork: true  # to learn the worker's number from the metadata server
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: cloud.google.com/gke-tpu-accelerator
                    operator: Exists
      tolerations:
        - operator: Exists  # every taint, since queued and faulty nodes have more than google.com/tpu
      containers:
        - name: tpudoctor
          image: tpudoctor:0.2.0
          command:
            - sh
            - -c
            - |
              while true; do
                tpudoctor check --scope node --format prometheus --output /metrics/tpudoctor.prom
                sleep "$INTERVAL"
              done
          env:
            - name: INTERVAL
              value: "60"
          securityContext:
            privileged: true  # only such a container may open /dev/kmsg, where a chip reports its faults
          volumeMounts:
            - name: kmsg
              mountPath: /dev/kmsg
              readOnly: true
            - name: metrics
              mountPath: /metrics
        - name: exporter
          image: prom/node-exporter:v1.5.0
          args:
            - --web.listen-address=:9177
            - --collector.disable-defaults
            - --collector.textfile
            - --collector.textfile.directory=/metrics
          ports:
            - name: metrics
              containerPort: 9177
          volumeMounts:
            - name: metrics
              mountPath: /metrics
              readOnly: true
      volumes:
        - name: kmsg
          hostPath:
            path: /dev/kmsg
            type: CharDevice
        - name: metrics
          emptyDir: {}
