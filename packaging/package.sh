#!/usr/bin/env bash
# package.sh BUILD [OUTPUT] makes two .deb packages and a tarball from a finished build.
set -euo pipefail
umask 022

here=$(realpath "$(dirname "$0")")
build=$(realpath "${1:?usage: package.sh BUILD [OUTPUT]}")
output=$(realpath -m "${2:-$here/../dist}")
version=$("$build/bin/rota" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
# The project has no mailbox, and a package must name one.
maintainer="${DEBFULLNAME:-The Rota project} <${DEBEMAIL:-packages@rota.invalid}>"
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

# compress_to FILE
compress_to() {
  gzip -9n | install -D -m 644 /dev/stdin "$1"
}

# add_manual PREFIX PROGRAM. The page is the program's help, so it cannot fall behind.
add_manual() {
  local help
  help=$("$build/bin/$2" --help | sed 's/\\/\\e/g; s/-/\\-/g; s/^[.'\'']/\\\&&/')
  compress_to "$1/share/man/man1/$2.1.gz" <<END
.TH ${2^^} 1 "" "Rota $version"
.nh
.ad l
.SH NAME
$2 \\- $(head -n 1 <<<"$help")
.SH SYNOPSIS
$(sed -E '1d; s/^Usage: //; s/^([A-Z].*):$/.SS \1/; s/^  (\S+( \S+)*)  +/.TP\n.B \1\n/; s/^ +/.PP\n/' <<<"$help")
.SH SEE ALSO
The pages in /usr/share/doc/rota, from the package rota.
END
}

# add_changelog PREFIX PACKAGE. Debian wants its own format, so the real one goes beside it.
add_changelog() {
  compress_to "$1/share/doc/$2/NEWS.gz" <"$here/../CHANGELOG.md"
  compress_to "$1/share/doc/$2/changelog.gz" <<END
$2 ($version) stable; urgency=medium

  * NEWS.gz lists the changes and the upgrade steps.

 -- $maintainer  $(date --rfc-email --utc --reference "$here/../CHANGELOG.md")
END
}

# shared_libraries PROGRAM prints the packages that it needs.
shared_libraries() {
  (cd "$stage" && dpkg-shlibdeps --warnings=0 -O "$1") | sed 's/^shlibs:Depends=//'
}

# make_deb PACKAGE COMPONENT DESCRIPTION [FURTHER CONTROL LINE]
make_deb() {
  local name=$1 component=$2 root=$stage/debian/$1 libraries
  install_into "$root/usr" --component "$component"
  install -D -m 644 "$here/config/$component.yaml" "$root/etc/rota/$component.yaml"
  install -m 600 /dev/null "$root/etc/rota/$component.env"
  [[ $component != scheduler ]] || add_completions "$root/usr"
  add_manual "$root/usr" "$name"
  add_changelog "$root/usr" "$name"
  install -D -m 644 "$here/debian/$name.lintian-overrides" "$root/usr/share/lintian/overrides/$name"
  install -D -t "$root/DEBIAN" "$here/debian/postinst" "$here/debian/prerm"
  printf '%s\n' "/etc/rota/$component."{yaml,env} >"$root/DEBIAN/conffiles"
  (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  libraries=$(shared_libraries "$root/usr/bin/$name")
  # procps has the `kill` with which the units reload.
  printf '%s\n' >"$root/DEBIAN/control" \
    "Package: $name" "Version: $version" "Architecture: $architecture" \
    "Maintainer: $maintainer" "Section: admin" "Priority: optional" \
    "Installed-Size: $(du -sk "$root" | cut -f 1)" "Recommends: ca-certificates" "${@:4}" \
    "Depends: passwd, procps, tzdata, $libraries" "Description: $3"
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$output" >/dev/null
  echo "$output/${name}_${version}_$architecture.deb"
}

make_tarball() {
  local name
  name=rota-$version-linux-$(uname -m)
  install_into "$stage/$name"
  add_completions "$stage/$name"
  add_manual "$stage/$name" rota
  add_manual "$stage/$name" rota-executor
  tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$output/$name.tar.gz" "$name"
  echo "$output/$name.tar.gz"
}

mkdir -p "$output" "$stage/debian"
touch "$stage/debian/control" # dpkg-shlibdeps wants a source tree.
make_deb rota scheduler "distributed job scheduler
 Rota fires jobs on schedules and on request, sends them to executors, and
 keeps their results and logs. This package has the scheduler, its dashboard
 and the command-line client." "Suggests: rota-executor"
make_deb rota-executor executor "agent that runs jobs for the Rota scheduler
 It connects to a scheduler, runs the commands, scripts and HTTP calls of one
 group of jobs, and reports their results and logs."
make_tarball
