# The runner is a TPU VM with tpudoctor installed.
name: tpu-tests
on: push
jobs:
  test:
    runs-on: self-hosted
    steps:
      - name: Check the TPU
        run: tpudoctor check --framework jax --format markdown --redact >>"$GITHUB_STEP_SUMMARY"
