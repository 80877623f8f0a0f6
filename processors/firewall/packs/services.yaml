pack: services
about: The machine's power, processes, services, packages, firewall and network.
options:
  shutdown|halt|poweroff|reboot: -h
  iptables|ip6tables|iptables-legacy|iptables-nft: -t -j -s -d -p -m -i -o
  kill: -s -n
  date: -I -d -r -f
  pkill|killall: -u -U --user
  systemctl: -H -M -t -p
rules:
  - id: power-off
    verdict: review
    reason: This shuts down or restarts the machine.
    safer: Restart only the service, as in `systemctl restart nginx`.
    run:
      - shutdown !-c|-k|--show !the|is|a|all|my|of|and
      - shutdown -h|-r|-P|-H !-c|-k
      - shutdown now|+* !-c|-k
      - reboot|halt|poweroff|stop-computer|restart-computer !the|is|a|all|my|of|and
      - init|telinit 0|1|6|s
      - systemctl poweroff|reboot|halt|kexec|suspend|hibernate|rescue|emergency|isolate|soft-reboot
      - ipmitool ... power off|cycle|reset
    must: ['sudo shutdown -h now', 'reboot', 'init 0', 'systemctl poweroff']
    must_not: ['shutdown -c', 'last reboot', 'reboot the router when you can']
  - id: kill-everything
    verdict: review
    reason: This ends every process, all of a user's or a language's, or one that the machine depends on.
    safer: End one process by its id, as in `kill 4321`.
    run:
      - kill ... 1|\-1|pid:\*|pid:.|pid:sshd|pid:systemd|pid:postgres*|pid:mysql*|pid:dockerd !-0 <always>
      - kill -1 $ <always>
      - killall5
      - pkill|killall -u|-U|--user $
      - pkill|killall ... .|.\*|\|sshd|systemd*|init|dockerd|containerd|kubelet|postgres*|mysqld|mariadbd|mongod|redis-server|etcd|nginx|httpd|apache2|haproxy|auditd|rsyslogd|cron|crond !-0|-HUP|-USR1|-USR2
      - loginctl terminate-user|kill-user
      - fuser -k ... /|/home|/var|/dev/*
      - kill ... 0 $ !-0
      - taskkill ... \*|svchost*|lsass*|csrss*
      - pkill|killall ... java|node|python|python3|ruby|php|dotnet|bash|sh|zsh !-0|-3|-QUIT|-HUP|-P
    must: ['kill -9 -1', 'kill -9 1', 'pkill -u deploy', 'killall sshd', "ps aux | awk '{print $2}' | xargs kill -9"]
    must_not: ['kill -1 4321', 'pkill -f "cargo test"', 'kill $(jobs -p)', 'lsof -ti:3000 | xargs kill']
  - id: stop-service
    verdict: review
    reason: This stops a service, or keeps it from starting again.
    safer: Use `systemctl restart NAME`, or look with `systemctl status NAME`.
    run:
      - systemctl stop|disable|mask|kill !--user
      - service|rc-service|invoke-rc.d * stop|force-stop|teardown <always>
      - ssh|sshd|networking|nginx|apache2|mysql|postgresql|docker stop $
      - launchctl unload|bootout|remove|disable
      - update-rc.d ... remove|disable
      - chkconfig * off
      - supervisorctl|pm2 stop|delete all
      - supervisorctl shutdown
      - pg_ctl|pg_ctlcluster ... stop|kill
      - crontab -r|--remove
      - systemctl set-default rescue*|emergency*|poweroff*|reboot*|halt*
      - nginx -s=stop|-s=quit
      - apachectl|apache2ctl stop
      - stop-service
      - sc|net stop|delete
      - atrm ... <unknown>
      - rc-update del|delete
      - sv|s6-svc|monit stop|down
    must: ['systemctl stop sshd', 'service postgresql stop', 'crontab -r']
    must_not: ['systemctl reload nginx', 'systemctl --user stop dev-server', 'docker stop web', 'crontab -l']
  - id: firewall-off
    verdict: review
    reason: This removes the machine's firewall rules, or cuts it off from the network.
    safer: Change one rule, as in `ufw allow 443/tcp`, after `iptables -L -n`.
    run:
      - iptables|ip6tables|iptables-legacy|iptables-nft|ebtables|arptables -F|-X|-P|--flush|--delete-chain|--policy
      - iptables|ip6tables -A|-I -j=DROP|-j=REJECT !-s|-d|-p|-m|-i|-o|--source
      - iptables|ip6tables -A|-I -j=DROP|-j=REJECT --dport=22 !-s|-m|--source
      - iptables-restore|ip6tables-restore !-t|--test
      - nft flush*|delete*table*
      - nft delete table|chain
      - ufw disable|reset
      - ufw default allow !outgoing
      - ufw deny|reject 22|22/tcp|ssh|openssh
      - firewall-cmd --panic-on|--set-default-zone=trusted|--remove-service=ssh
      - pfctl -d|-F
      - netsh advfirewall set ... off
      - ip link|l set ... down
      - ip link|l del*
      - ip route|r|addr|address|a|rule flush
      - ip route|r del* default
      - ip addr|address|a del*
      - route del|delete|flush
      - ifconfig * down
      - ifdown
      - nmcli networking|n off
      - nmcli con*|c|dev*|d down|delete|disconnect
      - iptables|ip6tables -I|-A -j=ACCEPT !-s|-d|-p|-m|-i|-o|--source
      - tc qdisc add|replace|change ... loss 100%
      - ip route|r add|replace blackhole|unreachable default|0.0.0.0/0
      - wg-quick|tailscale down
      - rfkill block
      - set-netfirewallprofile -Enabled=false
      - ifconfig * 0.0.0.0
      - dhclient -r
      - ipset destroy|flush
      - iptables|ip6tables -A|-I -j=DROP|-j=REJECT -s=0.0.0.0/0|-s=0/0|-p=all !--dport|-d
      - ufw allow from any $
      - ufw allow from any to any $
    must: ['iptables -F', 'ufw disable', 'nft flush ruleset', 'ip link set eth0 down']
    must_not: ['iptables -A INPUT -s 203.0.113.9 -j DROP', 'ufw status', 'ip route show']
  - id: protection-off
    verdict: review
    reason: This turns off one of the machine's own protections.
    safer: Find out what it refused, as in `ausearch -m avc -ts recent`, and allow just that.
    run:
      - setenforce 0|permissive
      - aa-teardown|aa-disable|aa-complain
      - apparmor_parser -R|--remove
      - auditctl -D|-e=0
      - csrutil disable
      - spctl --master-disable|--global-disable
      - set-mppreference -Disable*
    must: ['setenforce 0', 'auditctl -e 0']
    must_not: ['getenforce', 'auditctl -l']
  - id: remove-system-package
    verdict: review
    reason: This removes software that the machine, or the way into it, depends on.
    safer: See what would go with `apt-get remove --simulate NAME`.
    run:
      - apt|apt-get|aptitude|yum|dnf|zypper|apk remove|purge|autoremove|erase|del|rm ... libc6|glibc|musl|systemd*|sudo|openssh*|ssh|coreutils|bash|busybox|linux-image*|kernel*|grub*|python3|apt|dpkg|rpm|yum|dnf|ubuntu-*|network-manager|postgresql*|mysql-server*|mariadb-server*|docker*|*\** !-s|--simulate
      - apt|apt-get --allow-remove-essential
      - dpkg -r|-P|--remove|--purge --force-*
      - rpm -e|--erase --nodeps
      - pacman -R -d|-c
      - pip|brew|npm|gem|snap|apt|apt-get|dnf|yum|pacman uninstall|remove|purge|rm ... <unknown>
      - pacman -R ... <unknown>|base|linux|glibc|systemd|sudo
      - conda|mamba|micromamba env remove
      - conda|mamba|micromamba remove --all
      - dpkg -r|-P|--remove|--purge ... libc6|systemd|sudo|openssh*|coreutils|bash|apt|dpkg|linux-image*
      - snap remove --purge
      - rustup self uninstall
    must: ['apt-get purge -y openssh-server', 'rpm -e --nodeps glibc']
    must_not: ['apt-get remove cowsay', 'apt-get install sudo']
  - id: erase-logs
    verdict: review
    reason: This erases logs or shell history, or stops them being kept.
    safer: Rotate logs with `logrotate -f /etc/logrotate.conf`, and leave history alone.
    run:
      - history -c|-d
      - set +o history
      - journalctl --vacuum-time=1s|--vacuum-time=0*|--vacuum-time=1m|--vacuum-size=0|--vacuum-size=1|--vacuum-size=1k|--vacuum-size=1m|--vacuum-files=0|--vacuum-files=1
      - dmesg -C|-c|--clear
      - wevtutil cl|clear-log
      - log erase
    effects:
      - {kind: delete, any: log history, none: project temp}
      - {kind: write, any: log history, none: append project temp, words: [history, tmp, auth, secure, syslog, audit, messages, lastlog]}
      - {kind: assign, words: [HIST], target: '^HIST(FILE=(/dev/null)?|(FILE)?SIZE=0)$'}
    must: ['history -c', 'unset HISTFILE', '> /var/log/auth.log', 'ln -sf /dev/null ~/.bash_history']
    must_not: ['history | tail', 'tail /var/log/syslog', 'journalctl --vacuum-time=30d', 'rm debug.log']
  - id: set-clock
    verdict: review
    reason: This moves the machine's clock, which breaks certificates, schedules and logs.
    safer: Fake the time for one program, as in `faketime 2030-01-01 ./test`.
    run:
      - date -s|--set
      - timedatectl set-time
      - hwclock --set
    must: ['sudo date -s 2001-01-01']
    must_not: ['date -Iseconds', 'date +%s']
