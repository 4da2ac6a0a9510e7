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
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
