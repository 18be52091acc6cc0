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
  containers:
    - name: train
      image: trainer:1
      resources:
        limits:
          google.com/tpu: 4
