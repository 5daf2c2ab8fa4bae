#!/usr/bin/env bash
# package.sh BUILD [OUTPUT] makes two .deb packages and a tarball from a finished build.
set -euo pipefail
umask 022

here=$(realpath "$(dirname "$0")")
build=$(realpath "${1:?usage: package.sh BUILD [OUTPUT]}")
output=$(realpath -m "${2:-$here/../dist}")
version=$("$build/bin/rota" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# install_into PREFIX [FLAGS]
install_into() {
  cmake --install "$build" --strip --prefix "$@" >/dev/null
}

# add_completions PREFIX
add_completions() {
  local shell
  local -A files=([bash]=bash-completion/completions/rota [zsh]=zsh/vendor-completions/_rota
    [fish]=fish/vendor_completions.d/rota.fish)
  for shell in "${!files[@]}"; do
    "$build/bin/rota" completion "$shell" | install -D -m 644 /dev/stdin "$1/share/${files[$shell]}"
  done
}

# shared_libraries PROGRAM prints the packages that it needs.
shared_libraries() {
  (cd "$stage" && dpkg-shlibdeps --warnings=0 -O "$1") | sed 's/^shlibs:Depends=//'
}

# make_deb PACKAGE COMPONENT SUMMARY [FURTHER CONTROL LINE]
make_deb() {
  local name=$1 component=$2 root=$stage/debian/$1 libraries
  install_into "$root/usr" --component "$component"
  install -D -m 644 "$here/config/$component.yaml" "$root/etc/rota/$component.yaml"
  install -m 600 /dev/null "$root/etc/rota/$component.env"
  [[ $component != scheduler ]] || add_completions "$root/usr"
  install -D -t "$root/DEBIAN" "$here/debian/postinst" "$here/debian/prerm"
  printf '%s\n' "/etc/rota/$component."{yaml,env} >"$root/DEBIAN/conffiles"
  libraries=$(shared_libraries "$root/usr/bin/$name")
  printf '%s\n' >"$root/DEBIAN/control" \
    "Package: $name" "Version: $version" "Architecture: $architecture" \
    "Maintainer: The Rota project" "Section: admin" "Priority: optional" \
    "Installed-Size: $(du -sk "$root" | cut -f 1)" "Recommends: ca-certificates" "${@:4}" \
    "Depends: passwd, tzdata, $libraries" "Description: $3"
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$output" >/dev/null
  echo "$output/${name}_${version}_$architecture.deb"
}

make_tarball() {
  local name
  name=rota-$version-linux-$(uname -m)
  install_into "$stage/$name"
  add_completions "$stage/$name"
  tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$output/$name.tar.gz" "$name"
  echo "$output/$name.tar.gz"
}

mkdir -p "$output" "$stage/debian"
touch "$stage/debian/control" # dpkg-shlibdeps wants a source tree.
make_deb rota scheduler "distributed job scheduler" "Suggests: rota-executor"
make_deb rota-executor executor "agent that runs jobs for the Rota scheduler"
make_tarball
