#!/usr/bin/env bash
# build.sh STAGE OUTPUT VERSION gzip|none
# Builds the tarball and the .deb. `make package` has installed under STAGE, with the prefix
# /usr/lib/pairmq. That tree is used up.
set -euo pipefail
umask 022
mkdir -p "$2"
stage=$(realpath "$1") output=$(realpath "$2") version=$3 compression=$4
[[ -d $stage/usr/lib/pairmq/bin && $stage == */stage ]] || { echo "$1 is no staged tree" >&2; exit 1; }
trap 'rm -rf "$stage"' EXIT
cd "$(dirname "$0")/.."
prefix=$stage/usr/lib/pairmq

add_shared_files() {
  install -D -m 644 -t "$prefix/lib/systemd/system" packaging/pairmq@.service
  install -D -m 644 -t "$prefix/share/pairmq" packaging/alerts.yml
  install -D -m 644 -t "$prefix/share/doc/pairmq" LICENSE README.md Containerfile
  # The manual links to these too.
  install -D -m 644 -t "$prefix/share/doc/pairmq/packaging" packaging/alerts.yml
  install -D -m 644 -t "$prefix/share/doc/pairmq/lib/pair" lib/pair/README.md
  cp -r docs examples "$prefix/share/doc/pairmq"
  chmod -R u=rwX,go=rX "$stage"
}

build_tarball() {
  local name suffix=tar.gz
  name=pairmq-$version-linux-$(uname -m)
  [[ $compression == gzip ]] || suffix=tar
  mkdir "$stage/tarball"
  cp -al "$prefix" "$stage/tarball/$name"
  # pkg-config fills this in, wherever the tree is unpacked.
  # shellcheck disable=SC2016
  sed -i 's|^prefix=.*|prefix=${pcfiledir}/../..|' "$stage/tarball/$name/lib64/pkgconfig/pairmq.pc"
  tar --create --auto-compress --sort=name --owner=0 --group=0 --numeric-owner \
    --file "$output/$name.$suffix" --directory "$stage/tarball" "$name"
  rm -r "$stage/tarball"
  echo "Built $output/$name.$suffix"
}

# The libraries have IBM's names, so they stay out of the loader's own folders.
move_to_debian_places() {
  local page command
  mv "$prefix/share" "$stage/usr/share"
  mv "$prefix/lib" "$stage/lib"
  sed -i 's,^ExecStart=,&/usr/bin/,' "$stage/lib/systemd/system/pairmq@.service"
  mv "$prefix/lib64/pkgconfig" "$stage/usr/share/pkgconfig"
  mv "$stage/usr/share/zsh/site-functions" "$stage/usr/share/zsh/vendor-completions"
  cp LICENSE "$stage/usr/share/doc/pairmq/copyright"
  mkdir -p "$stage/usr/bin" "$stage/etc/pairmq"
  # The operator's commands are those with a man page.
  for page in "$stage"/usr/share/man/man1/*.1; do
    command=$(basename "$page" .1)
    [[ ! -e $prefix/bin/$command ]] || ln -s "../lib/pairmq/bin/$command" "$stage/usr/bin"
  done
  gzip -9n "$stage"/usr/share/man/man1/*.1
}

build_deb() {
  local architecture glibc kibibytes file
  architecture=$(dpkg --print-architecture)
  glibc=$(getconf GNU_LIBC_VERSION)
  kibibytes=$(du -sk "$stage" | cut -f1)
  install -D -m 755 -t "$stage/DEBIAN" packaging/debian/*
  cat >"$stage/DEBIAN/control" <<CONTROL
Package: pairmq
Version: $version
Architecture: $architecture
Maintainer: ${MAINTAINER:-PairMQ developers <nobody@pairmq.invalid>}
Installed-Size: $kibibytes
Depends: libc6 (>= ${glibc#glibc }), libgcc-s1, passwd
Section: net
Priority: optional
Description: queue manager for IBM MQ programs, built from process pairs
 Any one of its processes can be killed without an application seeing an
 error, or a message being lost or doubled.
CONTROL
  file=$output/pairmq_${version}_$architecture.deb
  dpkg-deb --build --root-owner-group -Z"$compression" "$stage" "$file" >/dev/null
  echo "Built $file"
}

add_shared_files
build_tarball
if command -v dpkg-deb >/dev/null; then
  move_to_debian_places
  build_deb
else
  echo "There is no dpkg-deb, so no .deb was built."
fi
