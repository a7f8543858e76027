#!/bin/sh
# Makes the image that the Docker tests run on, without a registry and without root.
# It unpacks this Debian's or Ubuntu's own packages, which is far quicker than installing them.
set -eu
tag=coderefine-test-base
recipe=$(cksum <"$0" | cut -d' ' -f1)
made=$(docker image inspect --format '{{index .Config.Labels "recipe"}}' "$tag" 2>/dev/null || :)
[ "$made" = "$recipe" ] && exit 0
if ! command -v apt-get >/dev/null; then
    echo "The image for the Docker tests can be made only on Debian or Ubuntu." >&2
    exit 1
fi

echo "Making the image for the Docker tests" >&2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache root/usr/bin root/usr/sbin root/usr/lib root/usr/lib64
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "root/$folder"; done

# An apt that believes that nothing is installed, and writes only here.
apt() {
    apt-get -qq -o Dir::State::status=/dev/null -o Dir::State::lists="$work/lists" \
        -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}
apt update
wanted="base-files base-passwd coreutils dash grep libc-bin passwd tzdata git postgresql
    python3 python3-pip python3-venv python3-pytest python3-psycopg"
# Git's and PostgreSQL's packages bring large ones that no test uses.
apt download $(apt install --simulate --no-install-recommends $wanted |
    awk '$1 == "Inst" && $2 !~ /llvm|libz3|perl|^locales/ { print $2 }')
for package in *.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x -C root --keep-directory-symlink \
        --exclude=./usr/share/doc --exclude=./usr/share/man --exclude=./usr/share/locale
done

cp root/usr/share/base-passwd/passwd.master root/etc/passwd
cp root/usr/share/base-passwd/group.master root/etc/group
# As in the official Python images, pip may install system-wide. It trusts what this host trusts.
rm -f root/usr/lib/python3*/EXTERNALLY-MANAGED
mkdir -p root/etc/ssl/certs
cp /etc/ssl/certs/ca-certificates.crt root/etc/ssl/certs/
printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\ncompile = false\n' >root/etc/pip.conf
chmod -R a+rX root

cat >Dockerfile <<END
FROM scratch
COPY root /
ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin
RUN chmod 1777 /tmp && ldconfig && python3 -m compileall -qq -j0 -x '/(pip|setuptools)/' /usr/lib/python3*
LABEL recipe=$recipe
END
tar -c Dockerfile root | docker build --quiet --force-rm --tag "$tag" - >/dev/null
