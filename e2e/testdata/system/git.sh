# needs: git useradd
export GIT_{AUTHOR,COMMITTER}_NAME=a GIT_{AUTHOR,COMMITTER}_EMAIL=a@b GIT_{AUTHOR,COMMITTER}_DATE='1700000000 +0000' GIT_CONFIG_NOSYSTEM=1
rm -rf /root/.gitconfig /root/.config/git
useradd -m -U t-ann
up() { git -C up "$@" >/dev/null 2>&1; }
commit() { echo "$1" >up/file; up add file; up commit -m "$1"; }
git init -q -b main up
commit one; up tag -a v1 -m v1; up tag old; up branch side; commit two
ONE=$(git -C up rev-parse side)
git clone -q --bare up /home/t-ann/up.git; chown -R t-ann: /home/t-ann
mkdir -p w/full w/forced; touch w/full/x w/forced/x
snapshot() {
  for dir in w/* /home/t-ann/clone; do
    [ -e $dir/.git ] || [ -e $dir/HEAD ] || continue
    echo "$round $dir $(stat -c %U $dir)" $(git -c safe.directory='*' -C $dir status -sb 2>/dev/null) $(git -c safe.directory='*' -C $dir log -1 --format=%s 2>/dev/null)
  done
}
apply clone <<END
head: {git.latest: [name: /mnt/up, target: /mnt/w/head]}
main: {git.latest: [name: /mnt/up, target: /mnt/w/main, rev: main]}
dirty: {git.latest: [name: /mnt/up, target: /mnt/w/dirty, rev: main]}
side: {git.latest: [name: /mnt/up, target: /mnt/w/side, rev: side, branch: side]}
tag: {git.latest: [name: /mnt/up, target: /mnt/w/tag, rev: v1]}
id: {git.latest: [name: /mnt/up, target: /mnt/w/id, rev: ${ONE:0:10}]}
mirror: {git.latest: [name: /mnt/up, target: /mnt/w/mirror, mirror: true]}
user: {git.latest: [name: /home/t-ann/up.git, target: /home/t-ann/clone, user: t-ann]}
full: {git.latest: [name: /mnt/up, target: /mnt/w/full]}
forced: {git.latest: [name: /mnt/up, target: /mnt/w/forced, force_clone: true]}
norev: {git.latest: [name: /mnt/up, target: /mnt/w/norev, rev: nothing]}
cloned: {git.cloned: [name: /mnt/up, target: /mnt/w/cloned]}
detached: {git.detached: [name: /mnt/up, target: /mnt/w/detached, rev: $ONE]}
/mnt/w/new: {git.present: []}
user.name: {git.config_set: [value: Ann, user: t-ann, global: true]}
END
commit three; up tag v2; up tag -d old
echo edit | tee w/dirty/file >w/forced/file
git -C w/main config --add a.b 1; git -C w/main config --add a.b 2
apply update <<END
head: {git.latest: [name: /mnt/up, target: /mnt/w/head]}
main: {git.latest: [name: /mnt/up, target: /mnt/w/main, rev: side, force_reset: true]}
dirty: {git.latest: [name: /mnt/up, target: /mnt/w/dirty, rev: main]}
forced: {git.latest: [name: /mnt/up, target: /mnt/w/forced, force_reset: true]}
side: {git.latest: [name: /mnt/up, target: /mnt/w/side, rev: main, branch: work]}
tag: {git.latest: [name: /mnt/up, target: /mnt/w/tag, rev: v2]}
id: {git.latest: [name: /mnt/up/.git, target: /mnt/w/id, rev: main, update_head: false]}
mirror: {git.latest: [name: /mnt/up, target: /mnt/w/mirror, mirror: true]}
cloned: {git.cloned: [name: /mnt/up, target: /mnt/w/cloned, branch: side]}
detached: {git.detached: [name: /mnt/up, target: /mnt/w/detached, rev: main]}
c.d: {git.config_set: [multivar: [x, 2], repo: /mnt/w/main]}
several: {git.config_unset: [name: a.b, repo: /mnt/w/main]}
one: {git.config_unset: [name: a.b, value_regex: 1, repo: /mnt/w/main]}
END
