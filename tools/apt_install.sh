#!/bin/sh
# Installs Debian packages, through sudo unless this is root.
set -eu
if ! command -v apt-get >/dev/null; then
    echo "Install your system's equivalent of these Debian packages, and run make again: $*" >&2
    exit 1
fi
echo "Installing the Debian packages: $*"
sudo=sudo
[ "$(id -u)" -ne 0 ] || sudo=
# A fresh system often runs its own updates. `install` can wait for their lock, but `update` cannot.
seconds=900
until said=$($sudo env LC_ALL=C apt-get update -qq 2>&1); do
    case $said in *"Could not get lock"*) ;; *) seconds=0 ;; esac
    [ "$seconds" -gt 0 ] || { echo "$said" >&2; exit 1; }
    [ $((seconds % 30)) -ne 0 ] || echo "Waiting for another apt process to finish"
    seconds=$((seconds - 2))
    sleep 2
done
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -q --yes --no-install-recommends \
    -o DPkg::Lock::Timeout=900 -o Dpkg::Use-Pty=0 "$@"
