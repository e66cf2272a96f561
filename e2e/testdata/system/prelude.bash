mkdir -p conf tree bin
PATH=/mnt/bin:$PATH
umask 022
cat >conf/minion <<END
{id: box, file_client: local, root_dir: /mnt/salt, file_roots: {base: [/mnt/tree]}, enable_fqdns_grains: false, grains: {init: systemd, systemd: {}}}
END

# ask LABEL FUNCTION ARG... prints an answer on one line.
ask() { echo "$1 => $("$BIN/salt-call" -c /mnt/conf --out=json "${@:2}" | tr -d '\n')"; }

# show FILE... prints files with their owners and modes, and numbers their lines.
show() {
  for file; do
    stat -c "$round %n %U:%G %a" "$file"
    cat -A "$file" | awk -v file="$round $file" '{ print file ":" NR ": " $0 }'
  done
}

# apply NAME takes states on standard input, and runs them dry, for real, and again. The dry run
# and the second must leave what the script's function snapshot prints as it was.
apply() {
  round=$1
  cat >"tree/$1.sls"
  local before=$(snapshot 2>&1)
  ask "$1 dry" state.apply "$1" test=True
  [ "$before" = "$(snapshot 2>&1)" ] || echo "$1: the dry run made changes"
  ask "$1 first" state.apply "$1"
  before=$(snapshot 2>&1)
  echo "$before"
  ask "$1 second" state.apply "$1"
  [ "$before" = "$(snapshot 2>&1)" ] || echo "$1: the second run made changes"
}

# standin NAME takes a script on standard input, and puts it first on PATH.
standin() { { echo '#!/bin/bash'; cat; } >"bin/$1"; chmod +x "bin/$1"; }

KEY1=AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
KEY2=AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC
KEY3=AAAAC3NzaC1lZDI1NTE5AAAAIAMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMD
