name: brine
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: admin
priority: optional
maintainer: The brine authors
description: |
  Salt master, Salt minion and operations console in one program
  It speaks Salt's protocol and reads Salt's files. It installs beside Salt and starts nothing.
contents:
  - {src: "dist/brine_${VERSION}_linux_${ARCH}", dst: /usr/bin/brine, expand: true, file_info: {mode: 0755}}
  - {src: packaging/systemd/*, dst: /usr/lib/systemd/system/, file_info: {mode: 0644}}
  - {src: dist/share/man/man1/*, dst: /usr/share/man/man1/, file_info: {mode: 0644}}
  - {src: dist/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/, file_info: {mode: 0644}}
  - {src: dist/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, file_info: {mode: 0644}, packager: deb}
  - {src: dist/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, file_info: {mode: 0644}, packager: rpm}
  - {src: dist/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/, file_info: {mode: 0644}}
  - {src: dist/share/doc/brine, dst: /usr/share/doc/brine, type: tree}
scripts:
  postinstall: packaging/reload-units.sh
  preremove: packaging/before-remove.sh
  postremove: packaging/reload-units.sh
