#!/bin/sh
# Makes the image that the Docker tests run on, without a registry. Needs root and debootstrap.
set -eu
tag=coderefine-test-base
docker image inspect "$tag" >/dev/null 2>&1 && exit 0

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase \
    --include=ca-certificates,git,python3,python3-pip,python3-venv,python3-pytest,tzdata \
    bookworm "$root" >/dev/null
rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/doc

# As in the official Python images, pip may install system-wide. It trusts what this host trusts.
rm -f "$root"/usr/lib/python3*/EXTERNALLY-MANAGED
cp /etc/ssl/certs/ca-certificates.crt "$root"/etc/ssl/certs/
printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$root"/etc/pip.conf

tar -C "$root" -c . |
    docker import --change 'ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin' - "$tag"
