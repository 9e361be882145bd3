# shellcheck shell=bash
# Installs what the tests need: Debian's packages if they are missing, the rest in the build folder.

tools=$(realpath -m "${CARGO_TARGET_DIR:-target}/interop")
missing=()
PATH=$PATH:$tools/promtool/usr/bin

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
  need nftables command -v nft
  for program in chromium curl git make npm pkg-config valgrind; do
    need "$program" command -v "$program"
  done
  need fonts-dejavu-core test -d /usr/share/fonts/truetype/dejavu
  need python3-venv python3 -c 'import ensurepip'
  need python3-dev python3 -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
  ((${#missing[@]} > 0)) || ! command -v promtool >/dev/null || return 0

  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
  command -v promtool >/dev/null || unpack_promtool
}

# Debian 12 has it only in the server's package, and installing that would start a service.
unpack_promtool() (
  rm -rf "$tools/promtool"
  mkdir -p "$tools/promtool"
  cd "$tools/promtool" || exit
  apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus
  dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool
  rm ./*.deb
)

# Each registry is asked only when its pins have changed since the last complete install.
install_tools() {
  install_debian_packages

  if ! cmp -s interop/requirements.txt "$tools/python/installed"; then
    python3 -m venv "$tools/python"
    pip_install -r interop/requirements.txt
    # It asks for Python 3.12, and runs on 3.11. The requirements have its one dependency.
    pip_install --no-deps --ignore-requires-python pymqrest==1.2.2
    cp interop/requirements.txt "$tools/python/installed"
  fi

  if ! cmp -s interop/ibm-suite.txt "$tools/ibm-suite/fetched"; then
    # With CI set, the package describes itself without looking for IBM's headers.
    CI=1 "$tools/python/bin/python" -m pip download --quiet --disable-pip-version-check --no-deps \
      --no-build-isolation --no-binary ibmmq -r interop/ibm-suite.txt --dest "$tools/ibm-suite"
    cp interop/ibm-suite.txt "$tools/ibm-suite/fetched"
  fi

  local packages=(ibmmq@2.1.9 @biomejs/biome@2.6.11 typescript@7.1.2)
  if ! cmp -s - "$tools/node/installed" <<<"${packages[*]}"; then
    mkdir -p "$tools/node"
    # Without MQIJS_NOREDIST, the package fetches IBM's own client library and prefers it.
    MQIJS_NOREDIST=1 npm install --prefix "$tools/node" --no-save --no-package-lock --no-audit \
      --no-fund "${packages[@]}"
    echo "${packages[*]}" >"$tools/node/installed"
  fi
}

pip_install() {
  "$tools/python/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}
