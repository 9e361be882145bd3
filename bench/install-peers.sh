#!/usr/bin/env bash
# Unpacks the brokers that `make bench` compares with into the build folder. It needs apt and
# micromamba but not root, and starts nothing.
set -euo pipefail

peers=$(realpath -m "${CARGO_TARGET_DIR:-target}/peers")
mkdir -p "$peers"

# Debian 12's NATS cannot sync each write, so apt gets a state of its own that lists a later suite.
install_nats() (
  # shellcheck disable=SC2016 # The field is apt's, not the shell's.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  : "${mirror:?apt lists no Debian mirror: run apt-get update}"
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  cd "$state"
  mkdir -p lists/partial
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror testing main" >sources.list
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download nats-server
  dpkg -x nats-server_*.deb unpacked
  install -D unpacked/usr/*bin/nats-server "$peers/nats/bin/nats-server"
)

[[ -x $peers/nats/bin/nats-server ]] || install_nats
[[ -x $peers/rabbitmq/bin/rabbitmq-server ]] ||
  micromamba create --yes --quiet --prefix "$peers/rabbitmq" --override-channels \
    --channel conda-forge 'rabbitmq-server>=4,<5'
echo "The peers are in $peers"
