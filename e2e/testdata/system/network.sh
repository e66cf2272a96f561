# needs: ip
ip link add one address 02:00:00:00:00:01 type veth peer name two address 02:00:00:00:00:02
ip link set one addrgenmode none up
ip addr add 10.1.0.2/24 brd + dev one
ip addr add 10.1.0.3/24 dev one label one:1
ip addr add 198.18.0.1/16 dev two
ip addr add fd00::2/64 dev one nodad
ip route add default via 10.1.0.1
ip neigh add 10.1.0.1 lladdr 02:00:00:00:00:09 dev one
hostname box.example
mkdir small; mount -t tmpfs -o size=1m,nr_inodes=100 t-small small
cat >tree/ask.sls <<'END'
{% for answer in [
  salt.network.interfaces().one, salt.network.interfaces().lo, salt.network.ip_addrs(), salt.network.ip_addrs('o*'), salt.network.ip_addrs(cidr='10.0.0.0/8'),
  salt.network.ip_addrs('lo', include_loopback=True), salt.network.ip_addrs(type='public'), salt.network.ip_addrs6(), salt.network.subnets(), salt.network.subnets6(),
  salt.network.hw_addr('two'), salt.network.interface('one'), salt.network.interface_ip('one'), salt.network.in_subnet('10.1.0.0/16'), salt.network.in_subnet('10.2.0.0/16'),
  salt.network.calc_net('10.1.2.3', '255.255.0.0'), salt.network.calc_net('fd00::5/64'), salt.network.convert_cidr('10.1.2.3/23'), salt.network.reverse_ip('10.1.2.3'),
  salt.network.reverse_ip('fd00::2'), salt.network.get_hostname(), salt.network.default_route('inet'), salt.network.routes('inet'), salt.network.arp(),
  salt.network.get_route('10.1.0.7'), salt.network.connect('127.0.0.1', 9), salt.network.active_tcp(), salt.network.netstat(), '127.0.0.1' | dns_check(9),
  salt.disk.usage()['/mnt/small'], salt.disk.inodeusage()['/mnt/small'], salt.disk.percent('/mnt/small'), salt.status.diskusage('/mnt/small'),
  salt.mount.active()['/mnt/small'].fstype, salt.status.netdev().two, salt.status.loadavg() | sort, salt.status.uptime() | sort, salt.status.cpustats().cpu | sort,
  salt.status.meminfo().MemTotal | sort, salt.status.procs()['1'].user, salt.system.get_computer_name(),
] %}
answer{{ loop.index }}: {test.configurable_test_state: [changes: false, comment: {{ answer | json | json }}]}
{% endfor %}
END
ask network state.apply ask
