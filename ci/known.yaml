# Known failures of the nightly matrix. Each reason names what shows the fault by itself:
# a saved program, or a check of one of the confirm programs under ci. Otherwise it is the upstream report.
#
# GlusterFS and MooseFS cache on their clients for about a second, so which
# specs meet a stale cache varies from run to run.
known:
  # XFS on Linux 7.3: see docs/found.md
  - {spec: EXPLORE-eio-direct, where: {mount-type: xfs}, verdict: fail, flaky: true, reason: ci/confirm direct_read_fails}
  - {spec: EXPLORE-eio-direct-fallocate, where: {mount-type: xfs}, verdict: fail, flaky: true, reason: ci/confirm direct_read_fails}
  - {spec: EXPLORE-eio-copy-direct, where: {mount-type: xfs}, verdict: fail, flaky: true, reason: ci/confirm direct_read_fails}
  - {spec: EXPLORE-eio-atomic-direct, where: {mount-type: xfs}, verdict: fail, flaky: true, reason: ci/confirm direct_read_fails}
  # Power cuts on Linux 7.3: see docs/found.md
  - {spec: EXPLORE-lost-data-client-outage-inflight, cell: outages-ext4, verdict: fail, flaky: true, reason: ci/findings/outages/ext4_sync_write_beside_shutdown.json}
  - {spec: EXPLORE-lost-data-rare, cell: outages-ext4, verdict: fail, flaky: true, reason: ci/findings/outages/ext4_sync_write_beside_shutdown.json}
  - {spec: EXPLORE-lost-data-rare, cell: outages-btrfs, verdict: fail, flaky: true, reason: ci/findings/outages/btrfs_older_data_under_unlinked_name.c}
  # GlusterFS
  - {spec: "COLL-0[1-9]", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_reopen}
  - {spec: "COLL-1[07]", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_reopen}
  - {spec: "COLL-2[157]", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_reopen}
  - {spec: "HINT-0[129]", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_reopen}
  - {spec: HINT-10, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_reopen}
  - {spec: CONS-10, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_reopen}
  - {spec: BIG-01, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_reopen}
  - {spec: FLUSH-05, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_size_after_reopen}
  - {spec: BIG-05, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_size_after_reopen}
  - {spec: "COLL-1[19]", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_reopen}
  - {spec: COLL-24, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_reopen}
  - {spec: HINT-08, where: {mount-type: fuse.glusterfs}, verdict: deviation, flaky: true, reason: ci/confirm stale_after_reopen}
  - {spec: FLUSH-02, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_reopen}
  - {spec: CONS-30, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_reopen}
  - {spec: CONS-03, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_reopen}
  - {spec: CONS-17, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_reopen}
  - {spec: FLUSH-01, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_sync}
  - {spec: CONS-09, where: {mount-type: fuse.glusterfs}, verdict: deviation, flaky: true, reason: ci/confirm stale_after_sync}
  - {spec: FLUSH-07, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_msync}
  - {spec: COLL-26, where: {mount-type: fuse.glusterfs}, verdict: deviation, flaky: true, reason: ci/confirm stale_after_write}
  - {spec: CONS-01, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_after_write}
  - {spec: STRIPE-14, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_write}
  - {spec: CONS-06, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_write}
  - {spec: CONS-11, where: {mount-type: fuse.glusterfs}, verdict: deviation, flaky: true, reason: ci/confirm short_after_write}
  - {spec: "CONS-1[45]", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_write}
  - {spec: CONS-08, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_under_lock}
  - {spec: LOCK-04, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_under_lock}
  - {spec: HINT-04, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm sieve_undoes_write}
  - {spec: CONS-02, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_size}
  - {spec: CONS-12, where: {mount-type: fuse.glusterfs}, verdict: deviation, flaky: true, reason: ci/confirm stale_mtime}
  - {spec: META-08, where: {mount-type: fuse.glusterfs}, verdict: deviation, flaky: true, reason: ci/confirm stale_mode}
  - {spec: CONS-05, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm torn_append}
  - {spec: CONS-16, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm append_races_truncate}
  - {spec: FLUSH-08, where: {mount-type: fuse.glusterfs}, verdict: deviation, flaky: true, reason: ci/confirm missing_during_rename}
  - {spec: META-04, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm missing_during_rename}
  - {spec: META-05, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm unused_open_lost}
  - {spec: META-09, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm old_name_after_rename}
  - {spec: META-06, where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm old_file_after_recreate}
  - {spec: LOCK-08, where: {mount-type: fuse.glusterfs}, verdict: deviation, flaky: true, reason: ci/confirm flock_outlives_close}
  - {spec: "MPIIO-0[134]", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_reopen}
  - {spec: "MPIIO-05", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_under_lock}
  - {spec: "MPIIO-10", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_under_lock}
  - {spec: "MPIIO-12", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm stale_size_after_reopen}
  - {spec: "EXPLORE-0[123]", where: {mount-type: fuse.glusterfs}, verdict: fail, flaky: true, reason: ci/confirm short_after_write stale_after_write}
  # MooseFS, whose type is plain fuse
  - {spec: CONS-01, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm stale_after_write}
  - {spec: COLL-26, where: {mount-type: fuse}, verdict: deviation, flaky: true, reason: ci/confirm short_after_write}
  - {spec: STRIPE-14, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm short_after_write}
  - {spec: CONS-06, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm short_after_write}
  - {spec: CONS-14, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm short_after_write}
  - {spec: HINT-04, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm sieve_undoes_write}
  - {spec: LOCK-04, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm sieve_undoes_write}
  - {spec: CONS-15, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm index_before_data}
  - {spec: CONS-02, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm stale_size}
  - {spec: "COLL-2[24]", where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm stale_size_after_sync}
  - {spec: CONS-12, where: {mount-type: fuse}, verdict: deviation, flaky: true, reason: ci/confirm stale_mtime}
  - {spec: META-08, where: {mount-type: fuse}, verdict: deviation, flaky: true, reason: ci/confirm stale_mode}
  - {spec: CONS-16, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm append_races_truncate}
  - {spec: COLL-27, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm plain_create_fails sieve_undoes_write}
  - {spec: META-02, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm plain_create_fails}
  - {spec: LOCK-11, where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm lock_outlives_close}
  - {spec: LOCK-08, where: {mount-type: fuse}, verdict: deviation, flaky: true, reason: ci/confirm flock_outlives_close}
  - {spec: "EXPLORE-0[123]", where: {mount-type: fuse}, verdict: fail, flaky: true, reason: ci/confirm short_after_write stale_size_after_sync}
  # SeaweedFS
  - {spec: LOCK-02, cell: seaweedfs, verdict: fail, signature: a lock that does not exclude, reason: ci/confirm-guarantees range-locks}
  - {spec: LOCK-07, cell: seaweedfs, verdict: deviation, signature: a lock that does not exclude, reason: ci/confirm-guarantees flock}
  - {spec: CONS-30, cell: seaweedfs, verdict: fail, signature: a short file after close and open, reason: ci/confirm-guarantees write-after-close}
  - {spec: META-12, cell: seaweedfs, verdict: fail, signature: a stale name or listing, reason: ci/confirm hidden_while_open}
  # NFS 3
  - {spec: LOCK-06, where: {mount-type: nfs}, verdict: fail, reason: ci/confirm read_lock_not_reported}
  - {spec: "EXPLORE-0[23]", where: {mount-type: nfs}, signature: a lock that does not exclude, flaky: true, reason: ci/confirm read_lock_not_reported}
  - {spec: EXPLORE-wrong-data-direct-mmap-truncate, where: {mount-type: nfs4}, verdict: fail, flaky: true, reason: ci/confirm stale_after_direct_write}
  # CephFS on Linux 6.1: a read by the size that the client has cached. Its negative count looks like any errno.
  - {spec: "COLL-0[1-9]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "COLL-1[012569]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "COLL-2[1579]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "MPIIO-0[1-46]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "HINT-0[124]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "HINT-10", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "CONS-3[01]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: STRIPE-08, where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: STRIPE-14, where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "CONS-0[146]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "CONS-1[057]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "META-0[25]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: BIG-04, where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: EXPLORE-wrong-size-clients, where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_after_both_close short_first_read negative_count}
  - {spec: "EXPLORE-0[123]", where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_first_read short_copy async_read_past_end}
  - {spec: EXPLORE-wrong-size-clients-copy, where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm short_copy}
  - {spec: EXPLORE-wrong-size-async-direct, where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm async_read_past_end}
  - {spec: CONS-05, where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm torn_append}
  - {spec: CONS-16, where: {mount-type: ceph}, verdict: fail, flaky: true, reason: ci/confirm append_races_truncate}
  # OCFS2
  - {spec: CONS-05, where: {mount-type: ocfs2}, verdict: fail, flaky: true, reason: ci/confirm append_at_old_size}
  - {spec: CONS-16, where: {mount-type: ocfs2}, verdict: fail, flaky: true, reason: ci/confirm append_at_old_size}
  - {spec: META-02, where: {mount-type: ocfs2}, verdict: fail, flaky: true, reason: ci/confirm plain_create_fails}
  # MPI libraries
  - {spec: COLL-15, where: {mpi-io: ompio}, verdict: fail, reason: ci/findings/mpi/count-at-end.json}
  - {spec: MPIIO-09, where: {mpi-io: ompio}, verdict: fail, reason: ci/findings/mpi/seek-end-with-gaps.json}
  - {spec: MPIIO-10, where: {mpi-io: ompio}, verdict: fail, reason: ci/findings/mpi/seek-shared-end.json}
  - {spec: H5-09, where: {engine: hdf5}, verdict: fail, reason: ci/mpi/confirm_hdf5.c write-after-cut}
  - {spec: MPIIO-07, where: {mpi-io: romio}, verdict: fail, reason: ci/findings/mpi/strided-count-at-end.json}
  - {spec: HINT-04, where: {mpi-io: romio}, verdict: fail, flaky: true, reason: ci/mpi/confirm.c sieve-beside-plain}
  - {spec: COLL-29, cell: openmpi-3.1.3, verdict: fail, reason: "https://github.com/open-mpi/ompi/issues/6285"}
  - {spec: MPIIO-08, cell: openmpi-3.1.3, verdict: fail, reason: "https://github.com/open-mpi/ompi/issues/6858"}
  - {spec: MPIIO-11, cell: openmpi-3.1.3, verdict: fail, reason: ci/findings/mpi/seek-shared-counts-bytes.json}
  - {spec: MPIIO-13, cell: openmpi-3.1.3, verdict: fail, reason: "https://github.com/open-mpi/ompi/issues/11240"}
  - {spec: CONS-08, cell: openmpi-3.1.3, verdict: fail, flaky: true, reason: "https://github.com/open-mpi/ompi/issues/11240"}
  - {spec: MPIIO-07, cell: openmpi-5.0.11, verdict: hang, reason: ci/findings/mpi/iread-at-end.json}
  - {spec: MPIIO-15, cell: openmpi-5.0.11, verdict: fail, flaky: true, reason: ci/mpi/confirm.c write-fails}
  - {spec: COLL-15, cell: openmpi-5.0.11-romio, verdict: fail, reason: ci/findings/mpi/count-at-end.json}
  - {spec: COLL-28, cell: openmpi-5.0.11-romio, verdict: crash, reason: "https://github.com/open-mpi/ompi/issues/9432"}
  - {spec: MPIIO-03, cell: openmpi-5.0.11-romio, verdict: crash, reason: "https://github.com/open-mpi/ompi/issues/9432"}
