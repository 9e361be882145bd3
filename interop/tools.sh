# shellcheck shell=bash
# Installs what the tests need: Debian's packages if they are missing, the rest in the build folder.

tools=$(realpath -m "${CARGO_TARGET_DIR:-target}/interop")
missing=()

# need PACKAGES COMMAND...: the packages are missing unless the command succeeds.
need() {
  local packages
  read -ra packages <<<"$1"
  shift
  "$@" >/dev/null 2>&1 || missing+=("${packages[@]}")
}

install_debian_packages() {
  need 'gcc libc6-dev' command -v cc
  need g++ command -v c++
  need gnucobol command -v cobc
  need nodejs command -v node
  need iproute2 command -v ip
  for program in git make npm pkg-config valgrind; do
    need "$program" command -v "$program"
  done
  need python3-venv python3 -c 'import ensurepip'
  need python3-dev python3 -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
  ((${#missing[@]} > 0)) || return 0

  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Each registry is asked only when its pins have changed since the last complete install.
install_tools() {
  install_debian_packages

  if ! cmp -s interop/requirements.txt "$tools/python/installed"; then
    python3 -m venv "$tools/python"
    pip_install -r interop/requirements.txt
    cp interop/requirements.txt "$tools/python/installed"
  fi

  if ! cmp -s interop/ibm-suite.txt "$tools/ibm-suite/fetched"; then
    # With CI set, the package describes itself without looking for IBM's headers.
    CI=1 "$tools/python/bin/python" -m pip download --quiet --disable-pip-version-check --no-deps \
      --no-build-isolation --no-binary ibmmq -r interop/ibm-suite.txt --dest "$tools/ibm-suite"
    cp interop/ibm-suite.txt "$tools/ibm-suite/fetched"
  fi

  local package=ibmmq@2.1.9
  if ! cmp -s - "$tools/node/installed" <<<"$package"; then
    mkdir -p "$tools/node"
    # Without MQIJS_NOREDIST, the package fetches IBM's own client library and prefers it.
    MQIJS_NOREDIST=1 npm install --prefix "$tools/node" --no-save --no-package-lock --no-audit \
      --no-fund "$package"
    echo "$package" >"$tools/node/installed"
  fi
}

pip_install() {
  "$tools/python/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}
