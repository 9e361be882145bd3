#!/usr/bin/env bash
# Unpacks the brokers that `make bench` compares with into the build folder. It needs apt and
# micromamba but not root, and starts nothing.
set -euo pipefail

peers=$(realpath -m "${CARGO_TARGET_DIR:-target}/peers")
mkdir -p "$peers"

# Unpacks one program from a Debian suite. apt gets a state of its own, which lists only that suite.
from_debian() (
  suite=$1 program=$2 peer=$3
  [[ -x $peers/$peer/bin/$program ]] && exit
  # shellcheck disable=SC2016 # The field is apt's, not the shell's.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  : "${mirror:?apt lists no Debian mirror: run apt-get update}"
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  cd "$state"
  mkdir -p lists/partial
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >sources.list
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download "$program"
  dpkg -x "$program"_*.deb unpacked
  install -D unpacked/usr/*bin/"$program" "$peers/$peer/bin/$program"
)

from_conda_forge() {
  local program=$1 versions=$2 peer=$3
  [[ -x $peers/$peer/bin/$program ]] ||
    micromamba create --yes --quiet --prefix "$peers/$peer" --override-channels \
      --channel conda-forge "$program$versions"
}

# Debian 12's NATS cannot sync each write.
from_debian testing nats-server nats
from_conda_forge rabbitmq-server '>=4,<5' rabbitmq
from_conda_forge valkey-server '>=8' valkey
from_debian bookworm beanstalkd beanstalkd
echo "The peers are in $peers"
