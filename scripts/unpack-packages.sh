#!/usr/bin/env bash
# unpack-packages.sh ARCHITECTURE FOLDER PACKAGE...
# Downloads these packages of another Debian architecture from apt's own sources, and unpacks them
# in FOLDER, unless that has them already. apt gets a state of its own, so this needs no privilege
# and changes nothing of the system's. Dependencies are not followed.
set -euo pipefail

architecture=$1 folder=$(realpath -m "$2")
shift 2
[[ ! -f $folder/unpacked || $(<"$folder/unpacked") != "$*" ]] || exit 0

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$folder"
touch "$state/status"
# The system's configuration says how to reach the sources, but its hooks act on the system.
echo '#clear APT::Update::Pre-Invoke; #clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;' >"$state/no-hooks.conf"
apt=(apt-get -qq -c "$state/no-hooks.conf"
    -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
    -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)")

echo "Downloading for $architecture: $*"
cd "$state"
# A source of other packages may lack this architecture.
"${apt[@]}" update || true
"${apt[@]}" download "$@"
for package in ./*.deb; do
    dpkg-deb --extract "$package" "$folder"
done
# A link to /lib/... means the package's own.
find "$folder" -type l -lname '/*' | while read -r link; do
    ln -sfrn "$folder$(readlink "$link")" "$link"
done
echo "$*" >"$folder/unpacked"
