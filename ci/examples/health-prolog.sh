#!/bin/sh
# For Slurm's Prolog, or for NHC's check_cmd_status. It fails only if this node is named: its mount is
# missing, read-only or dead, or gives wrong data. A slow server or a bad OST would drain every node.
PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin
folder=${1:-/lustre/health} type=${2:-lustre}

bad=$(pfstest health "$folder" --fstype "$type" --launcher local --format hosts) ||
	echo "pfstest health of $folder: exit code $?, ${bad:-no node} at fault" >&2
[ -z "$bad" ]
