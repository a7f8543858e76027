#!/bin/sh
# Makes the image that the Docker tests run on, from Debian's packages and without a registry.
# Needs mmdebstrap, and root or user namespaces.
set -eu
tag=coderefine-test-base
recipe=$(cksum <"$0" | cut -d' ' -f1)
made=$(docker image inspect --format '{{index .Config.Labels "recipe"}}' "$tag" 2>/dev/null || :)
[ "$made" = "$recipe" ] && exit 0
if ! command -v mmdebstrap >/dev/null; then
    echo "The image for the Docker tests cannot be made without mmdebstrap." >&2
    exit 1
fi

echo "Making the image for the Docker tests" >&2
archive=$(mktemp)
trap 'rm -f "$archive"' EXIT
# As in the official Python images, pip may install system-wide. It trusts what this host trusts.
# Git and PostgreSQL are only unpacked, without the Perl and LLVM that their packages would bring.
mmdebstrap --quiet --variant=apt --format=tar \
    --include=ca-certificates,python3,python3-pip,python3-venv,python3-pytest,python3-psycopg,tzdata \
    --include=libicu72,libxml2,libcurl3-gnutls \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --customize-hook='chroot "$1" sh -ec "cd /tmp; apt-get download -qq git postgresql-15
        for each in *.deb; do dpkg-deb --fsys-tarfile \$each | tar -x --keep-directory-symlink -C /; done"' \
    --customize-hook='rm -f "$1"/usr/lib/python3*/EXTERNALLY-MANAGED' \
    --customize-hook='copy-in /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs' \
    --customize-hook='printf "[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n" >"$1"/etc/pip.conf' \
    bookworm - >"$archive"
docker import --change 'ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin' \
    --change "LABEL recipe=$recipe" "$archive" "$tag" >/dev/null
