#!/usr/bin/env bash
# Installs PairMQ in both of the ways that a user can, and runs other people's clients against it.
# With an argument it runs only the tests that match, as pytest's -k does.
set -euo pipefail
cd "$(dirname "$0")/.."
only=${1:-}

. interop/tools.sh
# Another user may not be able to reach the Python that is on PATH.
need python3 test -x /usr/bin/python3
need systemd command -v systemd-analyze
install_tools

root=$(mktemp -d)
installer=
trap '[[ -z $installer ]] || kill -- "-$installer" 2>/dev/null || true; rm -rf "$root"' EXIT
prefix=$root/prefix

if [[ -z $only ]]; then
  # This installs the last commit, not the working tree, as an outside user would get it. Cargo
  # never looks for changes in a git checkout, so in a used build folder it would link old code.
  # It uses the time that the tests spend waiting, in a process group that the trap can end.
  set -m
  nice -n 19 "${CARGO:-cargo}" install --git "file://$PWD" --locked --debug --root "$root/cargo" \
    --target-dir "$root/build" </dev/null >"$root/cargo.log" 2>&1 &
  installer=$!
  set +m
fi

# This shares what `make test` has compiled.
"${MAKE:-make}" install PROFILE=test PREFIX="$prefix" DESTDIR=
"${MAKE:-make}" package PROFILE=test OUTPUT="$root/packages"

MQ_FILE_PATH=$prefix pip_install --no-cache-dir --no-build-isolation --no-binary pymqi \
  --target "$root/python" pymqi==1.12.13

PATH=$prefix/bin:$PATH MQ_FILE_PATH=$prefix PYTHONPATH=$root/python PYTHONDONTWRITEBYTECODE=1 \
  NODE_PATH=$tools/node/node_modules PAIRMQ_PACKAGES=$root/packages \
  "$tools/python/bin/python" -m pytest --verbose --basetemp "$root/tests" -k "$only" interop

if [[ -z $only ]]; then
  PATH=$prefix/bin:$PATH LD_LIBRARY_PATH=$prefix/lib64 \
    interop/ibm_suite.sh "$tools/python/bin/python" "$tools/ibm-suite/ibmmq-2.1.2.tar.gz"

  wait "$installer" || { cat "$root/cargo.log" && false; }
  installer=
  PATH=$root/cargo/bin:$PATH interop/commands.sh
fi
