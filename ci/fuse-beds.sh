# shellcheck shell=bash
# The distributed beds whose clients need no guest. Each has start_BED for its servers, and mount_BED for one client.

seaweedfs=${XDG_CACHE_HOME:-$HOME/.cache}/pfstest-ci/seaweedfs-4.18
install_seaweedfs() {
	mkdir -p "${seaweedfs%/*}"
	(flock 9 && { [[ -x $seaweedfs/bin/weed ]] || micromamba create -q -y -p "$seaweedfs" -c conda-forge "seaweedfs=${seaweedfs##*-}" >&2; }) 9>"$seaweedfs.lock" ||
		die "needs micromamba to install SeaweedFS from conda-forge"
}

# GlusterFS and MooseFS refuse 127.0.0.1, so lo gets an address reserved for documentation.
address=192.0.2.1
private_network() {
	ip link set lo up
	ip address add "$address/32" dev lo
	hostname bed
	printf '127.0.0.1 localhost\n%s bed\n' "$address" >"$home/hosts"
	mount --bind "$home/hosts" /etc/hosts
	mount -t tmpfs tmpfs /run
}

start_glusterfs() {
	mount -t tmpfs tmpfs /var/lib/glusterd
	mount -t tmpfs tmpfs /var/log
	mkdir /var/log/glusterfs
	glusterd
	retry gluster --mode=script volume create bed "$address:$home/server/brick"
	gluster --mode=script volume start bed
}

mount_glusterfs() {
	glusterfs --volfile-server="$address" --volfile-id=bed --pid-file="$home/${1##*/}.pid" ${BED_OPTIONS:+--${BED_OPTIONS//,/ --}} "$1"
}

# glusterd starts no brick while it believes that the old one runs. The logs are in memory.
restart_glusterfs() {
	local pid_file=(/run/gluster/vols/bed/*.pid)
	kill_daemon "${pid_file[0]}"
	find /var/log/glusterfs -type f -size +10M -exec truncate -s 0 {} +
	retry start_brick
}

start_brick() { gluster --mode=script volume start bed force && gluster volume status bed detail | grep '^Online *: Y'; }

# Its daemons would give themselves the highest priority on the machine.
start_moosefs() {
	local dir=$home/server
	mkdir "$dir"/{master,chunkserver,chunks}
	printf 'MFSM NEW' >"$dir/master/metadata.mfs"
	echo "$address / rw,alldirs,admin,maproot=0:0" >"$dir/exports.cfg"
	echo "$dir/chunks" >"$dir/hdd.cfg"
	printf '%s\n' WORKING_{USER,GROUP}=root "NICE_LEVEL=$(nice)" "DATA_PATH=$dir/master" \
		"EXPORTS_FILENAME=$dir/exports.cfg" >"$dir/master.cfg"
	printf '%s\n' WORKING_{USER,GROUP}=root "NICE_LEVEL=$(nice)" "DATA_PATH=$dir/chunkserver" \
		"HDD_CONF_FILENAME=$dir/hdd.cfg" "MASTER_HOST=$address" >"$dir/chunkserver.cfg"
	mfsmaster -c "$dir/master.cfg" start
	mfschunkserver -c "$dir/chunkserver.cfg" start
}

mount_moosefs() {
	retry mfsmount -o "mfsnice=$(nice)${BED_OPTIONS:+,$BED_OPTIONS}" -H "$address" "$1"
	mfssetgoal 1 "$1"
	mfssettrashtime 0 "$1"
}

# The server puts sockets in /tmp, so it gets its own. Left to itself, its master would report to the makers.
start_seaweedfs() {
	local dir=$home/server weed=$seaweedfs/bin/weed
	mkdir -p "$dir/data"
	# shellcheck disable=SC2016
	setsid unshare --mount sh -c 'mount --bind "$0" /tmp && cd /tmp && exec /proc/self/fd/3 "$@"' "$dir" 3<"$weed" \
		server -dir=/tmp/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1000 -volume.max=14 -filer &
	echo $! >"$home/server.pid"
	disown
	retry has_file_id
}

# A master that finds old volumes takes no writes for its first 15 s.
restart_seaweedfs() {
	kill_daemon "$home/server.pid"
	start_seaweedfs
}

mount_seaweedfs() {
	local cache=$home/server/cache.${1##*/}
	rm -rf "$cache" "$cache.sock"
	mkdir "$cache"
	setsid "$seaweedfs/bin/weed" mount -filer=127.0.0.1:8888 -dir="$1" -cacheDir="$cache" -localSocket="$cache.sock" ${BED_OPTIONS:+-${BED_OPTIONS//,/ -}} &
	echo $! >"$home/${1##*/}.pid"
	disown # or its death would be announced
}

has_file_id() { (exec 3<>/dev/tcp/127.0.0.1/9333 && printf 'GET /dir/assign HTTP/1.0\r\n\r\n' >&3 && grep -q '"fid"' <&3); }

start_ceph() { # ADDRESS NETWORK
	local dir=$home/server
	mkdir -p "$dir"/{mon,mds,osd}
	cat >"$dir/ceph.conf" <<-END
		[global]
		fsid = $(cat /proc/sys/kernel/random/uuid)
		mon host = v1:$1:6789
		public network = $2
		auth cluster required = none
		auth service required = none
		auth client required = none
		ms bind msgr2 = false
		run dir = $dir
		log file = $dir/\$name.log
		mon cluster log file = $dir/cluster.log
		mon data = $dir/mon
		mds data = $dir/mds
		osd data = $dir/osd
		osd pool default size = 1
		osd objectstore = memstore
		memstore device bytes = 8G
	END
	local -x CEPH_CONF=$dir/ceph.conf
	ceph-mon --mkfs -i a
	ceph-mon -i a
	retry ceph osd create
	ceph-osd -i 0 --mkfs
	retry ceph-osd -i 0 # it gives up if the monitor's map comes late
	ceph-mds -i a
	# A busy monitor may refuse a command at first.
	retry ceph osd pool create data 8
	retry ceph osd pool create metadata 8
	retry ceph fs new bed metadata data
	retry_for 300 sh -c 'ceph mds stat | grep up:active'
}

start_ceph-fuse() { start_ceph "$address" "$address/32"; }

mount_ceph-fuse() { ceph-fuse -c "$home/server/ceph.conf" ${BED_OPTIONS:+--${BED_OPTIONS//,/ --}} "$1"; }

# sshfs talks to OpenSSH's own SFTP server, through a pipe in the place of ssh.
sftp_server=/usr/lib/openssh/sftp-server
start_sshfs() {
	mkdir "$home/server/data"
	printf '#!/bin/sh\nexec %s\n' "$sftp_server" >"$home/server/ssh"
	chmod +x "$home/server/ssh"
}

mount_sshfs() { sshfs -o "ssh_command=$home/server/ssh,allow_other${BED_OPTIONS:+,$BED_OPTIONS}" "bed:$home/server/data" "$1"; }

# Only this bed's namespace has these mounts. Forcing one off ends every call that waits on it.
remount() {
	for client in "${clients[@]}"; do
		umount --no-canonicalize --force --lazy "$client" || true
		if [[ -s $client.pid ]]; then (kill_daemon "$client.pid") || true; fi
		"mount_$bed" "$client"
	done
	for client in "${clients[@]}"; do retry mountpoint "$client"; done
}
