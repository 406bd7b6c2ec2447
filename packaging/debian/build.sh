#!/usr/bin/env bash
# Packs a build as a Debian package, and prints its path. Takes the program and the folder to write to.
set -euo pipefail
if (($# != 2)); then
    echo "Usage: $0 PROGRAM OUT_DIR" >&2
    exit 2
fi
program=$(realpath --canonicalize-existing "$1") out=$2
here=$(dirname "$(realpath "$0")")
checkout=$here/../..

# A program for another processor runs under EMULATOR.
ragwell() {
    ${EMULATOR:+"$EMULATOR"} "$program" "$@"
}

version=$(ragwell --version | cut -d' ' -f2)
# A pre-release must sort before its release.
version=${version/-/\~}
architecture=$(dpkg-architecture --query DEB_HOST_ARCH)
maintainer="The ragwell developers <developers@ragwell.invalid>"
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$checkout" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

umask 022
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
# dpkg-shlibdeps expects the layout of a source package.
root=$stage/debian/ragwell
share=$root/usr/share
doc=$share/doc/ragwell

put() {
    install -D -m 644 "$1" "$2"
}

install -D "$program" "$root/usr/bin/ragwell"
"$(dpkg-architecture --query DEB_HOST_GNU_TYPE)-strip" --remove-section=.comment --remove-section=.note "$root/usr/bin/ragwell"
put "$here/../ragwell.service" "$root/usr/lib/systemd/system/ragwell.service"
put "$here/../ragwell-worker@.service" "$root/usr/lib/systemd/system/ragwell-worker@.service"
put "$here/ragwell.toml" "$root/etc/ragwell/ragwell.toml"

# These make the ragwell user's default folders the service's.
home=$root/var/lib/ragwell
mkdir -p "$home/.local/share" "$home/.cache"
ln -s ../../data "$home/.local/share/ragwell"
ln -s ../../../cache/ragwell "$home/.cache/ragwell"

mkdir -p "$share"/{bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d,man/man1}
ragwell completions bash >"$share/bash-completion/completions/ragwell"
ragwell completions zsh >"$share/zsh/vendor-completions/_ragwell"
ragwell completions fish >"$share/fish/vendor_completions.d/ragwell.fish"
ragwell manual "$share/man/man1" >/dev/null
chmod 644 "$share"/man/man1/*

put "$here/copyright" "$doc/copyright"
put "$checkout/configs/defaults.toml" "$doc/configs/defaults.toml"
install -m 644 "$checkout"/{README,ARCHITECTURE,CHANGELOG}.md "$doc"
put "$here/../gpu.conf" "$doc/examples/gpu.conf"
put "$checkout/starters/README.md" "$doc/starters/README.md"
install -D -m 644 -t "$doc/docs" "$checkout"/docs/*.*
cat >"$doc/changelog" <<END
ragwell ($version) unstable; urgency=medium

  * Package ragwell $version.

 -- $maintainer  $(date --utc --rfc-email --date="@$SOURCE_DATE_EPOCH")
END
# The licences of the code that is linked in ask to be passed on with it.
cargo metadata --locked --format-version 1 --filter-platform "${CARGO_BUILD_TARGET:-host-tuple}" \
    --manifest-path "$checkout/Cargo.toml" |
    grep -oP '"manifest_path":"\K[^"]*/registry/src/[^"]*(?=/Cargo.toml")' | LC_ALL=C sort |
    while read -r crate; do
        printf '\n===== %s: %s\n' "${crate##*/}" "$(grep -m1 '^license' "$crate/Cargo.toml")"
        find "$crate" -type f -regextype posix-extended -iregex '.*/(licen[cs]e|copying|notice)[^/]*' ! -name '*.rs' -print0 |
            LC_ALL=C sort -z | xargs -0r cat
    done >"$doc/third-party-licences"
gzip -9n "$doc"/{changelog,third-party-licences} "$share"/man/man1/*

install -D -t "$root/DEBIAN" "$here"/{preinst,postinst,prerm,postrm}
echo /etc/ragwell/ragwell.toml >"$root/DEBIAN/conffiles"
(cd "$root" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)

touch "$stage/debian/control"
libraries=$(cd "$stage" && dpkg-shlibdeps -O ${QEMU_LD_PREFIX:+"-l$QEMU_LD_PREFIX/lib"} debian/ragwell/usr/bin/ragwell)
# A cross compiler's libraries are named for the machine that builds.
libraries=${libraries//-$architecture-cross/}
libraries=${libraries//:$architecture/}
cat >"$root/DEBIAN/control" <<END
Package: ragwell
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du --summarize --apparent-size --block-size=1K "$root" | cut -f1)
Depends: ${libraries#shlibs:Depends=}, adduser, ca-certificates
Recommends: tesseract-ocr
Section: text
Priority: optional
Description: answers questions from your documents and fine-tunes itself
 ragwell searches your documents, answers with a small language model, and
 quotes its sources. It trains that model on the same machine, and switches to
 the result only when that is measurably better.
 .
 This package has the command line and a service with a web page, an
 OpenAI-compatible API and an MCP server. On x86-64 it needs a CPU with AVX2.
END

mkdir -p "$out"
package=$out/ragwell_${version}_$architecture.deb
# Older releases of dpkg cannot read zstd, which is Ubuntu's default.
dpkg-deb --root-owner-group -Zxz --build "$root" "$package" >/dev/null
echo "$package"
