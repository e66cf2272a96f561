# needs: crontab useradd
useradd t-ann
useradd t-bob
snapshot() { for user in t-ann t-bob; do crontab -u $user -l >$user.tab; show $user.tab; done; }
printf '# mine\n1 2 * * * by hand\n' | crontab -u t-ann -
printf '# for {{ who }}\n5 5 * * * whole\n' >tree/tab
apply add <<'END'
plain: {cron.present: [name: 'echo  a > /dev/null', user: t-ann, minute: 5, hour: '*/2']}
named: {cron.present: [name: backup, user: t-ann, identifier: B, comment: "two\nlines", dayweek: MON]}
boot: {cron.present: [name: start, user: t-ann, special: '@reboot']}
paused: {cron.present: [name: later, user: t-ann, commented: true]}
bad: {cron.present: [name: never, user: t-ann, minute: 99]}
MAILTO: {cron.env_present: [value: ann@example.org, user: t-ann]}
GONE: {cron.env_present: [value: x, user: t-ann]}
salt://tab: {cron.file: [user: t-bob, template: jinja, context: {who: bob}]}
END
apply change <<'END'
named: {cron.present: [name: backup --all, user: t-ann, identifier: B, hour: 3]}
plain: {cron.present: [name: 'echo  a > /dev/null', user: t-ann, minute: random, hour: '*/2']}
paused: {cron.present: [name: later, user: t-ann, special: '@daily', comment: now]}
boot: {cron.absent: [name: start, user: t-ann, special: '@reboot']}
never: {cron.absent: [user: t-ann, minute: 3]}
MAILTO: {cron.env_present: [value: bob@example.org, user: t-ann]}
GONE: {cron.env_absent: [user: t-ann]}
END
ask list cron.list_tab t-ann
