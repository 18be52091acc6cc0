# A Job that is started again after a preemption, but not after a fault that must recur.
# `kubectl describe pod` shows the diagnosis. Set both images to your own.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  backoffLimit: 20
  podFailurePolicy:
    rules:
      - action: FailJob
        onExitCodes:
          containerName: train
          operator: In
          values: [42]
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
  template:
    spec:
      restartPolicy: Never
      nodeSelector:
        cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
        cloud.google.com/gke-tpu-topology: 2x2
      initContainers:
        - name: tpudoctor
          image: tpudoctor:0.2.0
          command: [cp, /usr/local/bin/tpudoctor, /tools/]
          volumeMounts:
            - name: tools
              mountPath: /tools
      containers:
        - name: train
          image: trainer:1
          command: [/tools/tpudoctor, run, --stop-status, "42", --output, /dev/termination-log, --]
          args: [python3, train.py]
          resources:
            limits:
              google.com/tpu: 4
          volumeMounts:
            - name: tools
              mountPath: /tools
      volumes:
        - name: tools
          emptyDir: {}
