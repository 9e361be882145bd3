#!/usr/bin/env bash
# Installs PairMQ in both of the ways that a user can, and runs other people's clients against it.
# With an argument it runs only the tests that match, as pytest's -k does.
set -euo pipefail
cd "$(dirname "$0")/.."
only=${1:-}

. interop/tools.sh
install_tools

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
prefix=$root/prefix

# Both installs are debug builds in one build folder, so they share what `make test` has compiled.
"${MAKE:-make}" install PROFILE=dev PREFIX="$prefix" DESTDIR=

MQ_FILE_PATH=$prefix pip_install --no-cache-dir --no-build-isolation --no-binary pymqi \
  --target "$root/python" pymqi==1.12.13

PATH=$prefix/bin:$PATH MQ_FILE_PATH=$prefix PYTHONPATH=$root/python PYTHONDONTWRITEBYTECODE=1 \
  NODE_PATH=$tools/node/node_modules \
  "$tools/python/bin/python" -m pytest --verbose --basetemp "$root/tests" -k "$only" interop

if [[ -z $only ]]; then
  # This installs the last commit, not the working tree, as an outside user would get it.
  "${CARGO:-cargo}" install --git "file://$PWD" --locked --debug --root "$root/cargo" \
    --target-dir "${CARGO_TARGET_DIR:-target}"
  PATH=$root/cargo/bin:$PATH interop/commands.sh
fi
