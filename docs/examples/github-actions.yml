# The runner is a TPU VM with tpudoctor installed.
name: tpu-tests
on: push
jobs:
  test:
    runs-on: self-hosted
    steps:
      - name: Check the TPU
        shell: bash  # named, so that the step fails when tpudoctor does
        run: tpudoctor check --framework jax --format markdown --redact | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/checkout@v4
      - name: Test
        id: test
        shell: bash
        run: python -m pytest 2>&1 | tee "$RUNNER_TEMP/tests.log"
      - name: Explain the failure
        if: failure() && steps.test.outcome == 'failure'
        run: tpudoctor check --log "$RUNNER_TEMP/tests.log" --format markdown --redact >>"$GITHUB_STEP_SUMMARY" || true
