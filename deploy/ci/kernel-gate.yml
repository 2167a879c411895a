# For .github/workflows/ in a repository whose operator folders, as `farm new` makes them, are at its root or in kernels/.
#
# A pull request's kernels are measured interleaved with its base's. The job fails if a case is slower, broken or lost,
# and then looks for the commit that did it. The label `accept-checks` lets a pull request change references, tolerances
# and cases, and remove cases. Each push to main is measured for `farm history --by-commit`.
#
# The runner needs `farm` on its PATH and a route to the head, but no GPU. Set the variable FARM_ADDRESS and the
# secret FARM_TOKEN. For HTTPS, the address is an https:// URL, and the variable FARM_AUTHORITY holds the text of a
# private issuer's certificate.
#
# Kernels run as code on the workers, so pull requests from forks are left out.
name: Kernel gate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
    paths: ["**.py", "**.wgsl", "**.json"]
  push:
    branches: [main]
    paths: ["**.py", "**.wgsl", "**.json"]

permissions:
  contents: read

concurrency:
  group: kernel-gate-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

# A cancelled job signals only the step's shell. With `exec`, that is `farm`, which then cancels its run on the head.
jobs:
  kernels:
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    timeout-minutes: 60
    env:
      FARM_ADDRESS: ${{ vars.FARM_ADDRESS }}
      BASE: ${{ github.event.pull_request.base.sha }}
      PULL_REQUEST: ${{ github.event.pull_request.number }}
      ACCEPT_CHECKS: ${{ contains(github.event.pull_request.labels.*.name, 'accept-checks') }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Trust the head's issuer
        if: vars.FARM_AUTHORITY != ''
        env:
          AUTHORITY: ${{ vars.FARM_AUTHORITY }}
        run: |
          printf '%s\n' "$AUTHORITY" > "$RUNNER_TEMP/farm-authority.crt"
          echo "SSL_CERT_FILE=$RUNNER_TEMP/farm-authority.crt" >> "$GITHUB_ENV"

      - name: Find the kernels
        env:
          TOKEN: ${{ secrets.FARM_TOKEN }}
        run: |
          # Prints the folder of a commit's operators; nothing if it has no kernels. For another layout, edit this.
          folder_at() {
            local files
            files=$(git ls-tree -r -z --name-only "$1" | tr '\0' '\n') || return
            if ! grep -Eq '^kernels/[^/]+/(op\.py|.*\.wgsl)$' <<< "$files"; then
              if grep -Eq '(^|/)op\.py$|\.wgsl$' <<< "$files"; then echo .; fi
            elif grep -Eq '^[^/]+/op\.py$' <<< "$files"; then
              echo "::error::$1 has operators both at its root and in kernels/; keep them in one place" >&2
              return 1
            else
              echo kernels
            fi
          }
          old=$(folder_at "${BASE:-HEAD}")
          new=$(folder_at HEAD)
          (umask 077 && printf '%s' "$TOKEN" > "$RUNNER_TEMP/farm-token")
          printf '%s\n' "OLD_KERNELS=$old" "KERNELS=$new" "FARM_TOKEN_FILE=$RUNNER_TEMP/farm-token" >> "$GITHUB_ENV"

      - name: Compare the kernels
        id: compare
        if: github.event_name == 'pull_request' && env.OLD_KERNELS != ''
        run: |
          gate=(--fail-on "slower,broken,lost")
          if [ "$ACCEPT_CHECKS" = true ]; then gate=(--fail-on "slower,broken" --accept-checks); fi
          exec farm ab "$BASE:$OLD_KERNELS" "HEAD:$KERNELS" "${gate[@]}" --tag "pr=$PULL_REQUEST" --markdown \
            > >(tee -a "$GITHUB_STEP_SUMMARY")

      - name: Find the commit
        if: failure() && steps.compare.outcome == 'failure'
        run: |
          checks=()
          if [ "$ACCEPT_CHECKS" = true ]; then checks=(--accept-checks); fi
          exec farm bisect "$BASE" HEAD --kernels "$OLD_KERNELS" "${checks[@]}" --tag "pr=$PULL_REQUEST" \
            > >(sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY")

      # Also for the pull request that adds the first operator, which has nothing to be compared with.
      - name: Measure the commit
        if: env.KERNELS != '' && (github.event_name == 'push' || env.OLD_KERNELS == '')
        run: exec farm submit --kernels "$KERNELS"
