#!/usr/bin/env bash
# Runs the library's documented examples from a module of their own, as a user's program would.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
module=$(cd "$root" && go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$root/go.sum" "$root/transforms/aggregate/example_test.go" "$work"
sed "s|^module .*|module example.test/user|" "$root/go.mod" >"$work/go.mod"
cd "$work"
go mod edit -require "$module@v0.0.0" -replace "$module=$root"
GCE_METADATA_HOST=127.0.0.1:1 go test -v . | grep -E '^(---|ok|FAIL)'
