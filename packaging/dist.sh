#!/usr/bin/env bash
# Makes the Debian package, an archive that runs from any folder, and their checksums. Takes the program and the folder to
# write to.
set -euo pipefail
program=$1 out=$2
here=$(dirname "$(realpath "$0")")

package=$("$here/debian/build.sh" "$program" "$out")
# The package spells a pre-release with a tilde.
version=$(dpkg-deb --field "$package" Version | tr '~' -)
name=ragwell-$version-$(dpkg-architecture --query DEB_HOST_GNU_CPU)-linux
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The archive has the package's program, manual, completions and licences, without its service.
dpkg-deb --extract "$package" "$stage/package"
mkdir "$stage/$name"
mv "$stage"/package/usr/{bin,share} "$stage/$name"
tar --create --xz --sort=name --owner=0 --group=0 --file "$out/$name.tar.xz" --directory "$stage" "$name"

cd "$out"
sha256sum "$name.tar.xz" "${package##*/}" | tee SHA256SUMS
