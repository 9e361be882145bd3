#!/usr/bin/env bash
# Runs the tests of IBM's Python package, unchanged, against `pairmq run QM1 --dev`.
# usage: ibm_suite.sh PYTHON SOURCE_PACKAGE, with our commands on PATH and libmqm on LD_LIBRARY_PATH
set -euo pipefail
python=$1 package=$2

# The suite skips the rest by itself: tests that IBM has not written or has disabled, TLS, and
# logging in with no password.
expected='103 passed, 16 skipped'

# It dials ports that are not ours, so it gets a network with nothing but loopback.
if [[ ${3:-} != isolated ]]; then
  exec unshare --map-root-user --net "$0" "$python" "$package" isolated
fi
ip link set lo up

root=$(mktemp -d)
export PAIRMQ_HOME=$root/home
MQ_ADMIN_PASSWORD=password MQ_APP_PASSWORD=password \
  pairmq run QM1 --dev --listen 127.0.0.1:1413 2>"$root/log" &
server=$!
trap 'kill "$server"; wait "$server"; rm -rf "$root"' EXIT

fail() {
  cat "$root/log" >&2
  echo "ibm_suite.sh: $1" >&2
  exit 1
}

until chkmqready QM1 >/dev/null 2>&1; do
  if ! kill -0 "$server" || ((SECONDS > 60)); then
    fail 'the queue manager did not become ready'
  fi
  sleep 0.1
done

# Its filter tests need some queue not to be empty. IBM MQ keeps its authority records on one.
echo 'a message' | amqsput DEV.QUEUE.1 QM1 >/dev/null

tar --extract --no-same-owner --file "$package" --directory "$root" \
  --strip-components 2 --wildcards '*/code/tests'
cd "$root/tests"
"$python" -m pytest --quiet --tb short -r sfE -p no:cacheprovider | tee "$root/report" || fail 'the suite failed'
tail -n 1 "$root/report" | grep --quiet "^${expected}[ ,]" || fail "the result should be: $expected"
