#!/usr/bin/env bash
# install-npm.sh FOLDER [OPTION...]: runs `npm ci` there, unless it has the lock file's packages.
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
cd "$1"
shift
cmp -s "$root/package-lock.json" node_modules/.installed.json && exit
[[ . -ef $root ]] || cp "$root"/package{,-lock}.json .
echo "Installing the npm packages in $PWD/node_modules"
"${NPM:-npm}" ci --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error "$@"
cp "$root/package-lock.json" node_modules/.installed.json
