# An idle Pod on each TPU node, for `tpudoctor slice --selector app=tpudoctor --scope node` and for
# `kubectl exec POD -- tpudoctor ps`. It requests no chips. Set the image to your own.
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
          command: [sleep, infinity]
          securityContext:
            appArmorProfile:
              type: Unconfined  # the default profile hides privileged holders
            capabilities:
              add: [SYS_PTRACE]
