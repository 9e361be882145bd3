#!/usr/bin/env bash
# Drives the commands on PATH as an outside user's script would.
set -euo pipefail

work=$(mktemp -d)
export PAIRMQ_HOME="$work/home"
trap 'endmqm -p QM1 >/dev/null 2>&1 || true; rm -rf "$work"' EXIT

# expect CODE TEXT COMMAND...: the command exits with CODE and prints TEXT.
expect() {
  local code=$1 text=$2 output status=0
  shift 2
  output=$("$@" 2>&1) || status=$?
  if [[ $status != "$code" || $output != *"$text"* ]]; then
    printf '%s: expected exit code %s and "%s", got %s and:\n%s\n' \
      "$*" "$code" "$text" "$status" "$output" >&2
    exit 1
  fi
}

expect 16 AMQ8118E strmqm QM1
expect 0 created crtmqm -q -lc -lf 4096 -c "Ada's queues" -x 50 QM1
expect 8 AMQ8110E crtmqm QM1
expect 40 AMQ8146E endmqm -w QM1
expect 0 started strmqm QM1
expect 5 running strmqm QM1
expect 5 running dltmqm QM1
expect 0 'STATUS(RUNNING)' dspmq -n -m QM1
expect 72 AMQ7048E dspmq -m QM2
expect 0 amqzxma0 pairmq status QM1 --json

expect 0 AMQ8006I runmqsc QM1 <<<'DEFINE QLOCAL(ORDERS) DEFPSIST(YES)'
expect 0 'MAXUMSGS(50)' runmqsc <<<'DISPLAY QMGR MAXUMSGS'
expect 10 AMQ8147E runmqsc QM1 <<<'DISPLAY QLOCAL(MISSING)'
expect 1 2085 amqsput MISSING QM1 <<<'nowhere to go'

seq -f 'order %g: naïve <text>' 500 >"$work/sent"
expect 0 'Sample AMQSPUT0 end' amqsput ORDERS QM1 <"$work/sent"
expect 0 ended endmqm -i QM1
expect 0 'STATUS(Ended immediately)' dspmq
expect 0 started strmqm
expect 1 'stays on the queue' sh -c 'amqsget ORDERS --wait 0 >/dev/full'
amqsget ORDERS --wait 0 | sed -n 's/^message <\(.*\)>$/\1/p' | cmp - "$work/sent"

expect 0 ended endmqm -w -tp 30 QM1
expect 0 deleted dltmqm QM1
expect 16 AMQ8118E dltmqm QM1
echo "The installed commands work."
