# For .github/workflows/ in a repository that keeps operators in kernels/ and their case files in cases/.
# The farm measures the pull request's kernels interleaved with the base branch's, and the job fails if any case
# is slower or broken.
#
# The runner needs `farm` on its PATH and a route to the head, but no GPU. Set the variable FARM_ADDRESS and the
# secret FARM_TOKEN. Kernels run as code on the workers, so pull requests from forks are left out.
name: Kernel gate

on:
  pull_request:
    paths: ["kernels/**", "cases/**"]

permissions:
  contents: read

concurrency:
  group: kernel-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ab:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          path: new
          persist-credentials: false
      - name: Compare the kernels
        shell: bash
        env:
          FARM_ADDRESS: ${{ vars.FARM_ADDRESS }}
          TOKEN: ${{ secrets.FARM_TOKEN }}
        run: |
          export FARM_TOKEN_FILE="$RUNNER_TEMP/farm-token"
          (umask 077 && printf '%s' "$TOKEN" > "$FARM_TOKEN_FILE")
          farm ab base/kernels new/kernels new/cases --fail-on slower,broken --markdown | tee -a "$GITHUB_STEP_SUMMARY"
