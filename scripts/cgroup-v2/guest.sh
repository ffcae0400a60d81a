#!/usr/bin/env bash
# The first process of the virtual machine that run.sh boots: guest.sh REPO NODE.
set -eu
[[ $$ == 1 ]] || exit 1
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp
trap 'busybox poweroff -f' EXIT
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir -p /dev/shm /dev/pts
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# The clone and Node may be in a folder that the ordinary user cannot enter, or that /tmp is about to hide.
mount -t tmpfs -o mode=755 tmpfs /mnt
mkdir /mnt/repo && touch /mnt/node
mount --bind "$1" /mnt/repo
mount --bind "$2" /mnt/node
mount -t tmpfs tmpfs /tmp
busybox ip link set lo up
echo "+memory +pids +cpu" >/sys/fs/cgroup/cgroup.subtree_control

# As systemd does for a unit with Delegate=yes.
for user in 0 1000; do
  group=/sys/fs/cgroup/unit-$user
  mkdir "$group"
  chown "$user" "$group" "$group"/cgroup.{procs,subtree_control,threads}
  echo "== Linux $(uname -r), uid $user"
  (
    echo "$BASHPID" >"$group/cgroup.procs"
    exec setpriv --reuid="$user" --regid="$user" --clear-groups /mnt/node /mnt/repo/scripts/cgroup-v2/probe.js
  )
  left=$(find "$group" -mindepth 1 -type d ! -name fumehood-host)
  [[ -z $left ]] || { echo "Cgroups were left: $left" && exit 1; }
done
echo "cgroup v2: all passed"
