#!/usr/bin/env bash
# Three queue managers in a cluster, each hosting ORDERS: how each bind mode spreads messages, and
# what becomes of those that are queued for a member which goes down. It needs PairMQ's commands on
# PATH and three free loopback ports from PORT (14141) on, and leaves nothing behind.
set -euo pipefail

members=(LONDON PARIS ROME)
first_port=${PORT:-14141}

command -v crtmqm >/dev/null || { echo "Put PairMQ's bin folder on PATH first." >&2; exit 1; }
PAIRMQ_HOME=$(mktemp -d)
export PAIRMQ_HOME

clean_up() {
  for member in "${members[@]}"; do endmqm -p "$member" >/dev/null 2>&1 || true; done
  rm -rf "$PAIRMQ_HOME"
}
trap clean_up EXIT

# Prints what a command said only if it fails.
quietly() {
  local said
  said=$("$@" 2>&1) || { echo "$said" >&2; return 1; }
}

# How often the response to an MQSC command has a text.
count() { { runmqsc -e "$1" <<<"$2" || true; } | { grep -oF "$3" || true; } | wc -l; }
shows() { (($(count "$1" "$2" "$3") == $4)); }

wait_until() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "Gave up waiting for: $*" >&2; return 1; }
    sleep 0.05
  done
}

# LONDON's applications put. Each amqsput opens ORDERS once.
put() { seq "$1" | quietly amqsput ORDERS LONDON; }

wait_for_backlog() {
  local status='DISPLAY QSTATUS(SYSTEM.CLUSTER.TRANSMIT.QUEUE) WHERE(UNCOM EQ NO)'
  wait_until shows LONDON "$status" "CURDEPTH($1)" 1
}

hold_together() {
  local member depth total=0
  for member in "${@:2}"; do
    depth=$(runmqsc -e "$member" <<<'DISPLAY QLOCAL(ORDERS) CURDEPTH' | grep -oP 'CURDEPTH\(\K\d+')
    total=$((total + depth))
  done
  ((total == $1))
}

# Empties ORDERS on each member that is named, and prints how many messages it had.
show() {
  printf '%-58s' "$1"
  for member in "${@:2}"; do
    printf ' %s %-3s' "$member" "$(amqsget ORDERS "$member" --wait 0 | grep -c '^message' || true)"
  done
  echo
}

bind_as() {
  for member in "${members[@]}"; do quietly runmqsc "$member" <<<"ALTER QLOCAL(ORDERS) DEFBIND($1)"; done
  wait_until shows LONDON 'DISPLAY QCLUSTER(ORDERS) DEFBIND' "DEFBIND($1)" 3
}

channel() {
  echo "DEFINE CHANNEL(TO.${members[$1]}) CHLTYPE($2) CLUSTER(SHOP) SHORTTMR(1) SHORTRTY(600) +
    CONNAME('127.0.0.1($((first_port + $1)))')"
}

# The first two are the full repositories. CLWLUSEQ(ANY) has LONDON share its own work out too.
for index in 0 1 2; do
  member=${members[index]}
  quietly crtmqm "$member"
  quietly strmqm "$member"
  quietly runmqsc "$member" <<END
$( ((index == 2)) || echo 'ALTER QMGR REPOS(SHOP)')
DEFINE LISTENER(CLUSTER) TRPTYPE(TCP) IPADDR('127.0.0.1') PORT($((first_port + index))) CONTROL(QMGR)
START LISTENER(CLUSTER)
$(channel "$index" CLUSRCVR)
$(channel $(((index + 1) % 2)) CLUSSDR)
DEFINE QLOCAL(ORDERS) CLUSTER(SHOP) CLWLUSEQ(ANY) DEFPSIST(YES)
END
done
wait_until shows LONDON 'DISPLAY QCLUSTER(ORDERS)' 'TYPE(QCLUSTER)' 3
wait_until shows LONDON 'DISPLAY CLUSQMGR(*) STATUS' 'STATUS(RUNNING)' 2
echo "${members[*]} are in the cluster SHOP. Each hosts ORDERS, and the programs run on LONDON."
echo

put 30
wait_for_backlog 0
show "DEFBIND(OPEN): one program puts 30" "${members[@]}"
for _ in 1 2 3; do put 10; done
wait_for_backlog 0
show "DEFBIND(OPEN): three programs put 10 each" "${members[@]}"

bind_as NOTFIXED
put 30
wait_for_backlog 0
show "DEFBIND(NOTFIXED): one program puts 30" "${members[@]}"

echo
echo "Only ROME takes puts for a while, and it goes down."
for member in LONDON PARIS; do quietly runmqsc "$member" <<<'ALTER QLOCAL(ORDERS) PUT(DISABLED)'; done
wait_until shows LONDON 'DISPLAY QCLUSTER(ORDERS) PUT' 'PUT(DISABLED)' 2
quietly endmqm -i ROME
wait_until shows LONDON 'DISPLAY CLUSQMGR(ROME) STATUS' 'STATUS(RETRYING)' 1
put 30
quietly runmqsc LONDON <<<'DEFINE QALIAS(FIXED) TARGET(ORDERS) DEFBIND(OPEN) DEFPSIST(YES)'
seq 5 | quietly amqsput FIXED LONDON
echo "30 messages that are not fixed, and 5 that are, wait on LONDON for the channel to ROME."

for member in PARIS LONDON; do quietly runmqsc "$member" <<<'ALTER QLOCAL(ORDERS) PUT(ENABLED)'; done
wait_until hold_together 30 LONDON PARIS
show "The others take puts again, and the 30 are rerouted" LONDON PARIS

quietly strmqm ROME
wait_for_backlog 0
show "ROME is back, and gets the 5 that were fixed" ROME
