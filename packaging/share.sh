#!/bin/sh
# Usage: packaging/share.sh PROGRAM DIR
# Writes man pages, completions and the manual below DIR, laid out as /usr/share is.
set -eu
umask 022
brine=$1 share=$2

mkdir -p "$share/man/man1" "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
"$brine" man-pages "$share/man/man1"
gzip -9nf "$share"/man/man1/brine*.1
"$brine" completion bash brine >"$share/bash-completion/completions/brine"
"$brine" completion zsh brine >"$share/zsh/site-functions/_brine"
"$brine" completion fish brine >"$share/fish/vendor_completions.d/brine.fish"

rm -rf "$share/doc/brine"
mkdir -p "$share/doc/brine"
cp -R README.md docs packaging/prometheus/alerts.yaml "$share/doc/brine"
chmod -R u=rwX,go=rX "$share/doc/brine"
