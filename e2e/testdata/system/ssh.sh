# needs: useradd ssh-keygen ssh-keyscan /usr/sbin/sshd
for user in t-ann t-bob t-eve; do useradd -m -U $user; done
ssh-keygen -q -t ed25519 -N '' -f host
mkdir /run/sshd
/usr/sbin/sshd -f /dev/null -h /mnt/host -o ListenAddress=127.0.0.1:2222 </dev/null >/dev/null
until ssh-keyscan -p 2222 127.0.0.1 2>/dev/null | grep -q .; do sleep 0.05; done
HOSTKEY=$(cut -d' ' -f2 host.pub)
SUM=$(base64 -d <<<"$HOSTKEY" | sha256sum | sed 's/ .*//; s/../&:/g; s/:$//')
snapshot() { show /home/t-*/.ssh/*s /etc/keys/t-eve; stat -c "$round %n %U %a" /home/t-*/.ssh; }
printf '# keys\nssh-ed25519 %s one\nno-pty ssh-ed25519 %s two\n' $KEY1 $KEY2 >tree/keys
mkdir /etc/keys
{
apply add <<END
bare: {ssh_auth.present: [name: $KEY1, user: t-ann, enc: ed25519, comment: ann, options: [no-pty, 'from="10.0.0.1"']]}
line: {ssh_auth.present: [name: 'command="echo a b" ssh-ed25519 $KEY2 a comment', user: t-ann]}
nameless: {ssh_auth.present: [name: $KEY3, user: t-ann, enc: ssh-ed25519]}
sourced: {ssh_auth.present: [source: 'salt://keys', user: t-bob]}
elsewhere: {ssh_auth.present: [name: $KEY1, user: t-eve, enc: ed25519, config: '/etc/keys/%u']}
homeless: {ssh_auth.present: [name: $KEY1, user: t-none]}
given.example: {ssh_known_hosts.present: [user: t-ann, key: $KEY1, enc: ssh-ed25519, hash_known_hosts: false]}
hashed.example: {ssh_known_hosts.present: [user: t-eve, key: $KEY2, enc: ssh-ed25519]}
127.0.0.1: {ssh_known_hosts.present: [user: t-bob, port: 2222, hash_known_hosts: false, fingerprint: '$SUM']}
wrong: {ssh_known_hosts.present: [name: 127.0.0.1, user: t-ann, port: 2222, hash_known_hosts: false, fingerprint: 'aa:bb']}
END
ssh-keygen -F hashed.example -f /home/t-eve/.ssh/known_hosts | head -1
rm -f /home/t-eve/.ssh/known_hosts*
apply change <<END
bare: {ssh_auth.present: [name: $KEY1, user: t-ann, enc: ed25519, comment: anne]}
line: {ssh_auth.absent: [name: 'ssh-ed25519 $KEY2', user: t-ann]}
sourced: {ssh_auth.absent: [source: 'salt://keys', user: t-eve, config: '/etc/keys/%u']}
only: {ssh_auth.manage: [user: t-bob, ssh_keys: ['ssh-ed25519 $KEY1 one', 'ssh-ed25519 $KEY3 three']]}
given.example: {ssh_known_hosts.present: [user: t-ann, key: $KEY2, enc: ssh-ed25519, hash_known_hosts: false]}
unknown.example: {ssh_known_hosts.absent: [user: t-ann]}
END
ask keys ssh.auth_keys t-bob
} | sed "s,$HOSTKEY,HOSTKEY,g; s,$SUM,SUM,g; s,|1|[^ ]*,HASHED,"
