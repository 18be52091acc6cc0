# Set both images to your own. The tpudoctor image comes from build/dist/Dockerfile.
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: Never
  nodeSelector:
    cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
    cloud.google.com/gke-tpu-topology: 2x2
  initContainers:
    - name: tpudoctor
      image: tpudoctor:0.2.0
      args: [check, --scope, node, --expect-chips, "4"]
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        privileged: true  # only such a container may open /dev/kmsg, where a chip reports its faults
      volumeMounts:
        - name: kmsg
          mountPath: /dev/kmsg
          readOnly: true
  containers:
    - name: train
      image: trainer:1
      resources:
        limits:
          google.com/tpu: 4
  volumes:
    - name: kmsg
      hostPath:
        path: /dev/kmsg
        type: CharDevice
