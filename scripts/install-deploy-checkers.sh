#!/usr/bin/env bash
# Puts the programs that check deploy/ and grafana/ in .tools/bin. ./check runs it, once .tools/checkers exists.
set -euo pipefail

tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools/bin"

if [ ! -x "$tools/node/node_modules/.bin/tsc" ]; then
    echo "Installing the checkers for dashboards and Dockerfiles in $tools/node" >&2
    npm install --prefix "$tools/node" --no-audit --no-fund --ignore-scripts --legacy-peer-deps --save-exact \
        typescript@5.9.3 @grafana/schema@13.2.3 dockerfile-utils@0.16.3
fi

ln -sf ../checkers/bin/docker-compose ../checkers/bin/actionlint ../checkers/bin/kustomize "$tools/bin/"
ln -sf ../node/node_modules/.bin/tsc ../node/node_modules/.bin/dockerfile-utils "$tools/bin/"
