# The faults that pfstest has found in others' software. docs/found.md is generated from this file.
# The types in list_test.go explain the keys.
beds:
  ompio-3: {release: 3.1.3, conda: openmpi-3.1.3, flags: --engine mpi --mpi-io ompio}
  ompio-4: {release: 4.1.4, suffix: .openmpi, flags: --engine mpi --mpi-io ompio}
  ompio-5: {release: 5.0.11, conda: openmpi-5.0.11, flags: --engine mpi --mpi-io ompio}
  romio-4: {release: Open MPI 4.1.4, suffix: .openmpi, flags: --engine mpi --mpi-io romio, env: [OMPI_MCA_io=^ompio]}
  romio-5: {release: Open MPI 5.0.11, conda: openmpi-5.0.11, flags: --engine mpi --mpi-io romio, env: [OMPI_MCA_io=^ompio]}
  mpich-4: {release: MPICH 4.0.2, suffix: .mpich, flags: --engine mpi}
  mpich-5: {release: MPICH 5.0.2, conda: mpich-5.0.2, flags: --engine mpi}
  hdf5-1.10: {release: 1.10.8, suffix: .mpich, flags: --engine hdf5}
  hdf5-1.14: {release: 1.14.2, conda: hdf5-1.14.2+mpich-4.3.2, flags: --engine hdf5}
  hdf5-2: {release: 2.2.0, conda: hdf5-2.2.0+mpich-5.0.2, flags: --engine hdf5}
  hdf5-on-mpich-4: {release: MPICH 4.0.3, conda: hdf5-1.14.0+mpich-4.0.3, flags: --engine hdf5}
  hdf5-on-mpich-5: {release: MPICH 5.0.2, conda: hdf5-2.2.0+mpich-5.0.2, flags: --engine hdf5}
  pnetcdf-1.12: {release: 1.12.3, suffix: .openmpi, flags: --engine pnetcdf}
  pnetcdf-1.14: {release: 1.14.1, conda: pnetcdf-1.14.1+mpich-5.0.2, flags: --engine pnetcdf}
  pnetcdf-1.15: {release: 1.15.0, conda: pnetcdf-1.15.0+openmpi-5.0.11, flags: --engine pnetcdf}
  xfs: {release: XFS on Linux 7.3, filesystem: xfs}
  ext4-outage: {release: ext4 on Linux 7.3, filesystem: ext4, flags: --client-outage cut-power}
  btrfs-outage: {release: btrfs on Linux 7.3, filesystem: btrfs, flags: --client-outage cut-power}
  glusterfs: {release: GlusterFS 10.3, filesystem: glusterfs, flags: --expect posix}
  glusterfs-outage: {release: GlusterFS 10.3, filesystem: glusterfs, flags: --ranks 2 --server-outage restart-server}
  moosefs: {release: MooseFS 3.0.117, filesystem: moosefs, flags: --expect posix}
  seaweedfs: {release: SeaweedFS 4.18, filesystem: seaweedfs, flags: --expect posix --stall 15s}
  seaweedfs-outage:
    release: SeaweedFS 4.18
    filesystem: seaweedfs
    flags: --ranks 2 --stall 15s --recover remount-clients --server-outage restart-server --client-outage restart-client
  guest-nfs3: {release: NFS 3, filesystem: nfs3, flags: --expect posix --stall 3m}
  guest-nfs4: {release: NFS 4.2, filesystem: nfs4, flags: --expect posix --stall 3m}
  guest-cephfs: {release: CephFS 16, filesystem: cephfs, flags: --expect posix --stall 3m}
  guest-ocfs2: {release: OCFS2, filesystem: ocfs2, flags: --expect posix --stall 3m}

software:
  - name: Open MPI's OMPIO
    faults:
      - text: A collective write returns before its data is stored, and then undoes the rank's next write.
        shown-by: [mpi/write-returns-early.json]
        as: wrong file
        beds: [ompio-4, ompio-5]
      - text: In atomic mode, overlapping parts of one collective write are mixed.
        shown-by: [mpi/atomic-parts-mixed.json]
        as: wrong file
        beds: [ompio-4, ompio-5]
      - text: A type in memory whose blocks go backwards moves the wrong bytes.
        shown-by: [mpi/backward-blocks.json]
        as: wrong file
        beds: [ompio-4, ompio-5]
      - text: A collective write that fails on one rank loses data and returns no error.
        shown-by: [../mpi/confirm.c write-fails]
        sometimes: true
        beds: [ompio-5]
      - text: In a sequential file, a second view goes back to the start.
        shown-by: [mpi/sequential-view.json]
        as: wrong file
        beds: [ompio-4, ompio-5]
      - text: "`MPI_File_preallocate` of a file's own size doubles it."
        shown-by: [mpi/preallocate-doubles.json]
        as: wrong size
        beds: [ompio-4, ompio-5]
      - text: "`MPI_File_preallocate` is refused on a write-only file."
        shown-by: [mpi/preallocate-write-only.json]
        as: a refusal
        beds: [ompio-4, ompio-5]
      - text: A seek from the end is wrong in a view with gaps.
        shown-by: [mpi/seek-end-with-gaps.json]
        as: wrong position
        beds: [ompio-3, ompio-4, ompio-5]
      - text: A seek of the shared pointer from the end ignores the view.
        shown-by: [mpi/seek-shared-end.json]
        as: wrong position
        beds: [ompio-3, ompio-4, ompio-5]
      - text: A non-blocking read across the end of the file never completes.
        shown-by: [mpi/iread-at-end.json]
        as: no progress
        beds: [ompio-4, ompio-5]
      - text: A non-blocking call with a datatype of size 0 divides by zero.
        shown-by: [mpi/empty-type-divides.json]
        as: a process that died
        beds: [ompio-4, ompio-5]
      - text: A filetype that overlaps itself is refused in a read-only file.
        shown-by: [mpi/overlapping-filetype-refused.json]
        as: a refusal
        beds: [ompio-4, ompio-5]
      - text: A collective read past the end counts bytes that are not there.
        shown-by: [mpi/count-at-end.json]
        as: wrong count
        beds: [ompio-3, ompio-4, ompio-5]
        report: https://github.com/open-mpi/ompi/issues/14015
      - text: A collective read gets zeros when other ranks read inside its range.
        shown-by: [mpi/read-inside-read.json]
        as: wrong read
        beds: [ompio-4]
        report: https://github.com/open-mpi/ompi/issues/10546
      - text: Aggregators that sieve overwrite each other.
        shown-by: [mpi/small-appends.json, mpi/interleaved-write.json]
        as: wrong file
        sometimes: true
        beds: [ompio-4]
        report: https://github.com/open-mpi/ompi/issues/12718
      - text: Atomic mode is accepted and does nothing.
        shown-by: [mpi/atomic-does-nothing.json]
        as: wrong read
        sometimes: true
        beds: [ompio-4]
        report: https://github.com/open-mpi/ompi/issues/11240
      - text: A seek from the end stops at 6 MiB.
        shown-by: [mpi/seek-end.json]
        as: wrong position
        beds: [ompio-4]
        report: https://github.com/open-mpi/ompi/issues/12952
      - text: A seek of the shared pointer counts bytes, not elements.
        shown-by: [mpi/seek-shared-counts-bytes.json]
        as: wrong position
        beds: [ompio-3]
        gone-in: 4.1.4
      - text: A read across the end under `external32` never returns.
        shown-by: [mpi/external32-read-at-end.json]
        as: in MPI_File_read_at
        beds: [ompio-5]
      - text: A nested datatype of over 100 pieces is flattened wrongly.
        shown-by: [../../suites/coll_arrays.go COLL-29]
        as: data|junk|zeros
        beds: [ompio-3]
        report: https://github.com/open-mpi/ompi/issues/6285
      - text: A seek from the position ignores the view.
        shown-by: [mpi/seek-from-position.json]
        as: wrong position
        beds: [ompio-3]
        report: https://github.com/open-mpi/ompi/issues/6858

  - name: ROMIO, in MPICH and Open MPI
    faults:
      - text: A sieving write undoes another rank's plain write.
        shown-by: [../mpi/confirm.c sieve-beside-plain]
        sometimes: true
        beds: [mpich-4, mpich-5, romio-4, romio-5]
        report: https://github.com/open-mpi/ompi/issues/4144
      - text: A type in memory with negative displacements moves the wrong bytes.
        shown-by: [mpi/negative-displacement.json]
        as: wrong file
        beds: [mpich-4, mpich-5, romio-4, romio-5]
      - text: Without collective buffering, an ordered write returns early, and the next write overlaps it.
        shown-by: [mpi/ordered-returns-early.json]
        as: wrong file
        sometimes: true
        beds: [mpich-4, mpich-5, romio-4]
      - text: A non-blocking call under `external32` does not convert its data rightly.
        shown-by: [mpi/external32-nonblocking.json]
        as: wrong file|a process that died
        beds: [mpich-4, mpich-5, romio-4, romio-5]
      - text: "`external32` with `MPI_BOTTOM` crashes."
        shown-by: [mpi/external32-bottom.json]
        as: a process that died
        beds: [mpich-4, mpich-5, romio-4, romio-5]
      - text: A read past the end, through a view with gaps, counts bytes that are not there.
        shown-by: [mpi/strided-count-at-end.json]
        as: wrong count
        beds: [mpich-4, mpich-5, romio-4, romio-5]
      - text: A seek to the end is refused if the view begins past it.
        shown-by: [mpi/seek-end-before-view.json]
        as: a refusal
        beds: [mpich-4, mpich-5, romio-4, romio-5]
      - text: A filetype that overlaps itself in a read-only file is refused, or gives a wrong position.
        shown-by: [mpi/overlapping-filetype.json]
        as: wrong position|a refusal
        beds: [mpich-4, mpich-5, romio-4, romio-5]
      - text: One `MPI_File_iwrite_at` of 2 GiB reports success, and leaves data out.
        shown-by: [mpi/iwrite-2gib.json]
        as: wrong size
        beds: [mpich-4, mpich-5]
        like: https://github.com/pmodels/mpich/issues/2731
      - text: A non-blocking collective write moves the file pointer when it completes, undoing a seek.
        shown-by: [mpi/iwrite-undoes-seek.json]
        as: wrong position
        beds: [mpich-4, mpich-5]
      - text: Freeing a datatype that a non-blocking collective call uses crashes.
        shown-by: [mpi/type-freed-early.json]
        as: a process that died
        beds: [mpich-4, mpich-5]
      - text: A collective call with a datatype of size 0 leaves the status unset.
        shown-by: [mpi/empty-type-status.json]
        as: wrong count
        beds: [mpich-4, mpich-5]
      - text: The view that HDF5 builds for two interleaved hyperslabs is refused.
        shown-by: [hdf5/interleaved-view.json]
        as: MPI_File_set_view
        beds: [hdf5-on-mpich-5]
      - text: A non-blocking collective call crashes.
        shown-by: [mpi/nonblocking-collective.json]
        as: a process that died
        beds: [romio-4, romio-5]
        report: https://github.com/open-mpi/ompi/issues/9432
      - text: An etype with gaps puts data in the wrong place.
        shown-by: [mpi/gaps-in-etype.json]
        as: wrong file
        beds: [mpich-4, romio-4, romio-5]
        gone-in: MPICH 5.0.2
      - text: An array of subarrays is flattened wrongly.
        shown-by: [mpi/array-of-subarrays.json]
        as: wrong file
        beds: [mpich-4, romio-4, romio-5]
        like: https://github.com/pmodels/mpich/issues/7169
        gone-in: MPICH 5.0.2
      - text: "`MPI_SHORT_INT` inside a derived type is flattened wrongly."
        shown-by: [mpi/short-int-pair.json]
        as: wrong file|a process that died
        beds: [mpich-4, romio-4, romio-5]
        report: https://github.com/open-mpi/ompi/issues/5009
        gone-in: MPICH 5.0.2
      - text: A resized type inside another gives a wrong position.
        shown-by: [mpi/nested-resized.json]
        as: wrong position
        beds: [mpich-4, romio-4, romio-5]
        like: https://github.com/open-mpi/ompi/issues/4507
        gone-in: MPICH 5.0.2
      - text: A filetype with an empty block inside a struct is refused.
        shown-by: [mpi/empty-block-in-struct.json]
        as: a refusal
        beds: [mpich-4]
        gone-in: MPICH 5.0.2
      - text: A collective read past the end counts bytes that are not there.
        shown-by: [mpi/count-at-end.json]
        as: wrong count
        beds: [mpich-4, romio-4]
        report: https://github.com/pmodels/mpich/issues/1085
      - text: Under `romio_no_indep_rw`, HDF5's close never returns.
        shown-by: [hdf5/deferred-open.json]
        as: no progress
        beds: [hdf5-on-mpich-4]
        report: https://github.com/HDFGroup/hdf5/issues/2434
        gone-in: MPICH 5.0.2

  - name: Deviations of MPI libraries
    note: The standard does not clearly forbid these, so they may not be taken as bugs.
    faults:
      - text: One rank's failed collective read leaves the others waiting, in OMPIO too.
        shown-by: [mpi/read-fails.json]
        as: no progress
        beds: [mpich-4, mpich-5, romio-4, romio-5]
        report: https://github.com/pmodels/mpich/issues/6585
      - text: So does one rank's failed collective write.
        shown-by: [../mpi/confirm.c write-fails]
        as: no progress
        beds: [mpich-4, mpich-5]
      - text: A stripe size is reported that the file does not have.
        shown-by: [../mpi/confirm.c stripes-reported]
        beds: [mpich-4, mpich-5, romio-4]
      - text: After one rank's independent write has failed, another's waits for ever.
        shown-by: [mpi/failed-write-keeps-lock.json]
        as: no progress
        beds: [mpich-4, mpich-5, romio-4, romio-5]

  - name: HDF5
    faults:
      - text: A write after a shrinking `H5Dset_extent` is lost.
        shown-by: [hdf5/write-after-cut.json]
        as: wrong data
        beds: [hdf5-1.10, hdf5-2]
      - text: A parallel write is lost or fails if other chunks were written serially.
        shown-by: [hdf5/first-chunk-serially.json]
        as: wrong data|a refusal from H5Dwrite
        beds: [hdf5-1.10, hdf5-2]
      - text: After a converted read of a filtered dataset, a collective write is lost.
        shown-by: [hdf5/write-after-filtered-read.json]
        as: wrong data
        beds: [hdf5-1.10, hdf5-2]
      - text: In the latest format, multi-chunk I/O writes to the wrong chunks if only a later dimension is unlimited.
        shown-by: [../mpi/confirm_hdf5.c multi-chunk-write]
        beds: [hdf5-1.10, hdf5-2]
      - text: For such a dataset, `H5Dget_chunk_info_by_coord` gives another chunk's address.
        shown-by: [../mpi/confirm_hdf5.c chunk-address]
        beds: [hdf5-1.10, hdf5-2]
      - text: A filtered dataset that can grow in a later dimension loses writes.
        shown-by: [hdf5/later-dimension-grows.json]
        as: wrong data
        beds: [hdf5-2]
      - text: With edge chunks left unfiltered, data is lost.
        shown-by: [hdf5/unfiltered-edge.json]
        as: wrong data
        beds: [hdf5-2]
      - text: The union of overlapping strided hyperslabs loses blocks, writes to a wild offset, or fails.
        shown-by: [../mpi/confirm_hdf5.c union-overlapping, hdf5/union-wild-offset.json, hdf5/union-duplicate-key.json]
        as: wrong data|duplicate key
        beds: [hdf5-1.10, hdf5-2]
      - text: A read of data that nobody wrote zeroes memory outside its selection.
        shown-by: [hdf5/read-past-end.json]
        as: wrong data
        beds: [hdf5-2]
      - text: With shared messages, a replaced attribute reads back wrong.
        shown-by: [hdf5/shared-attribute.json]
        as: wrong metadata
        beds: [hdf5-1.10, hdf5-2]
      - text: A collective read of an empty filtered dataset hangs if one rank selects nothing.
        shown-by: [hdf5/filtered-read-idle-rank.json]
        as: no progress
        beds: [hdf5-2]
      - text: With a tiny metadata cache, or persistent free space, the ranks' caches fall out of step.
        shown-by: [hdf5/tiny-metadata-cache.json, hdf5/persistent-free-space.json]
        as: H5C_|no progress
        beds: [hdf5-2]
      - text: Closing a paged file with persistent free space and many datasets never ends.
        shown-by: [hdf5/paged-close.json]
        as: no progress
        beds: [hdf5-2]
      - text: A dataset that was made serially loses a parallel write.
        shown-by: [hdf5/serial-then-parallel.json]
        as: wrong data
        beds: [hdf5-1.14]
        report: https://github.com/HDFGroup/hdf5/pull/3394
      - text: The union of strided hyperslabs that do not overlap loses blocks.
        shown-by: [../mpi/confirm_hdf5.c union-apart]
        beds: [hdf5-1.10]
        gone-in: 1.14.6

  - name: PnetCDF
    faults:
      - text: A strided write to a record variable of one dimension ignores the stride.
        shown-by: [pnetcdf/strided-records.json]
        as: wrong data
        beds: [pnetcdf-1.15]
      - text: A write with gaps undoes another rank's write into one of them.
        shown-by: [pnetcdf/write-into-gap.json]
        as: wrong data
        sometimes: true
        beds: [pnetcdf-1.15]
      - text: Waiting for non-blocking writes one by one leaves the count of records too low.
        shown-by: [pnetcdf/wait-one-by-one.json]
        as: exceeds dimension bound
        beds: [pnetcdf-1.12, pnetcdf-1.14, pnetcdf-1.15]
      - text: With `nc_num_aggrs_per_node`, some ranks do not learn of a filled record.
        shown-by: [pnetcdf/filled-record.json]
        as: wrong metadata
        beds: [pnetcdf-1.15]
      - text: A collective write to a record variable hangs or fails if one rank writes nothing.
        shown-by: [pnetcdf/idle-rank.json]
        as: no progress|a refusal from ncmpi_close
        beds: [pnetcdf-1.15]
        report: https://github.com/Parallel-NetCDF/PnetCDF/pull/238
      - text: Old records shift when a record variable is added.
        shown-by: [pnetcdf/records-shift.json]
        as: wrong data
        beds: [pnetcdf-1.14]
        report: https://github.com/Parallel-NetCDF/PnetCDF/pull/199

  - name: Local filesystems
    note: The shutdown ioctl stands in for a power cut. A real one would also end ext4's caller.
    faults:
      - text: A direct read gives `EIO` after a direct write beside buffered bytes, in one process.
        shown-by: [direct_read_fails.json]
        as: EIO
        beds: [xfs]
      - text: A synced file that was then unlinked comes back from a power cut with older data.
        shown-by: [outages/btrfs_older_data_under_unlinked_name.c]
        sometimes: true
        beds: [btrfs-outage]
      - text: An `O_SYNC` write that meets the shutdown returns success, and is lost.
        shown-by: [outages/ext4_sync_write_beside_shutdown.json]
        as: after an outage
        sometimes: true
        beds: [ext4-outage]

  - name: FUSE filesystems
    note: These take two clients, with default options.
    faults:
      - text: After the brick restarts, a second client gets a lock that is held, and the holder is not told.
        shown-by: [outages/glusterfs_lock_held_twice.json, outages/glusterfs_flock_held_twice.json]
        as: lock
        beds: [glusterfs-outage]
      - text: Appends are torn, or overwrite each other.
        shown-by: [torn_append.json]
        sometimes: true
        beds: [glusterfs]
      - text: A name gives `ENOENT` or `ESTALE` while a rename replaces it.
        shown-by: [../confirm missing_during_rename]
        sometimes: true
        beds: [glusterfs]
      - text: An unused descriptor gives `ESTALE` once another client has unlinked the file.
        shown-by: [unused_open_lost.json]
        as: ESTALE
        beds: [glusterfs]
      - text: A read-modify-write under a lock undoes another.
        shown-by: [../confirm sieve_undoes_write]
        sometimes: true
        beds: [glusterfs, moosefs]
      - text: An append and a truncate give a result that no order explains.
        shown-by: [append_races_truncate.json]
        sometimes: true
        beds: [glusterfs, moosefs]
      - text: A `flock` is still held when `close` has returned.
        shown-by: [../confirm flock_outlives_close]
        sometimes: true
        beds: [glusterfs, moosefs]
      - text: A byte-range lock outlives the close of another descriptor.
        shown-by: [lock_outlives_close.json]
        as: EAGAIN
        beds: [moosefs]
      - text: A plain `O_CREAT` gives `EEXIST`.
        shown-by: [plain_create_fails.json]
        sometimes: true
        beds: [moosefs]
      - text: A new name is lost when its client or the server is killed, although its folder was synced.
        shown-by: [outages/seaweedfs_synced_name_lost.json, outages/seaweedfs_synced_name_lost_with_server.json]
        as: after an outage
        sometimes: true
        beds: [seaweedfs-outage]
      - text: A client deadlocks when two flush one file at once.
        shown-by: [../../suites/coll_views.go COLL-01]
        as: "no progress: filesystem"
        sometimes: true
        beds: [seaweedfs]

  - name: What FUSE clients cache
    note: These depart from POSIX, but may be by design. GlusterFS and MooseFS cache for about a second by default.
    faults:
      - text: Another client sees an old size or old data, even after close and open, a sync or a lock.
        shown-by: [short_after_reopen.json, stale_after_reopen.json, stale_after_sync.json, stale_after_msync.json, stale_under_lock.json]
        as: a short file|older data
        sometimes: true
        beds: [glusterfs]
      - text: Another client sees a file that was renamed or replaced.
        shown-by: [old_name_after_rename.json, old_file_after_recreate.json]
        as: a stale name|older data
        sometimes: true
        beds: [glusterfs]
      - text: Just after a change, another client sees the old data, size, mtime or mode.
        shown-by: [stale_after_write.json, stale_size.json, stale_mtime.json, stale_mode.json]
        as: a short file|older data|a stale attribute
        sometimes: true
        beds: [glusterfs, moosefs]
      - text: Another client sees the old size after a truncate and `fsync`.
        shown-by: [stale_size_after_sync.json]
        as: too long
        sometimes: true
        beds: [moosefs]
      - text: Locks hold on one client only, and others see a new file only after its close.
        shown-by: [lock_does_not_exclude.json, ../confirm hidden_while_open]
        beds: [seaweedfs]

  - name: Kernel clients
    note: These show on Linux 6.1 in emulated guests.
    faults:
      - text: "`F_GETLK` does not report another client's read lock."
        shown-by: [read_lock_not_reported.json]
        beds: [guest-nfs3]
      - text: A read returns what an ended mapping stored, though a direct write has replaced it.
        shown-by: [stale_after_direct_write.json]
        beds: [guest-nfs4]
      - text: After another client has grown a file, a read finds the old end, or returns a negative count.
        shown-by: [short_first_read.json, short_after_both_close.json, negative_count.json]
        beds: [guest-cephfs]
        like: '"Read operation gets EOF return when there is multi-client read/write", ceph-devel, January 2024'
      - text: "`copy_file_range` copies nothing from a file that another client wrote."
        shown-by: [short_copy.json]
        sometimes: true
        beds: [guest-cephfs]
      - text: An asynchronous direct read past the end returns a full count.
        shown-by: [async_read_past_end.json]
        beds: [guest-cephfs]
      - text: Appends are torn, and an append and a truncate give a result that no order explains.
        shown-by: [torn_append.json, append_races_truncate.json]
        sometimes: true
        beds: [guest-cephfs]
      - text: A client sees an old mode.
        shown-by: [../confirm stale_mode_beside_stat]
        sometimes: true
        beds: [guest-cephfs]
      - text: An append overwrites what the other node has written, with no race.
        shown-by: [append_at_old_size.json]
        beds: [guest-ocfs2]
      - text: A plain `O_CREAT` gives `EEXIST`.
        shown-by: [plain_create_fails.json]
        sometimes: true
        beds: [guest-ocfs2]
      - text: A read across the end of an object, or during a write, returns shifted data.
        shown-by: [../../suites/boundaries.go STRIPE-08]
        as: junk
        sometimes: true
        beds: [guest-cephfs]
      - text: Punching a hole past the data in a tiny file's inode gives `EINVAL`.
        shown-by: [punch_past_inline_data.json]
        as: EINVAL
        beds: [guest-ocfs2]
        like: 'the patch "ocfs2: pass u64 to ocfs2_truncate_inline maybe overflow"'

  - name: Lustre
    note: No bed runs Lustre, so nothing replays these. They were seen against a test server, whose back end's own faults are left out.
    faults:
      - text: A buffered write of 4 MiB from untouched memory gives `EFAULT`, unless `llite.*.hybrid_io=0`.
        shown-by: [../../suites/big.go BIG-05]
        seen-in: 2.17.0
      - text: "`copy_file_range` copies nothing from a file that another client wrote."
        shown-by: [short_copy.json]
        seen-in: 2.17.0
      - text: "`stat` gives `ENOENT` while a rename replaces the name. The back end may be at fault."
        shown-by: [../../suites/meta.go META-04]
        seen-in: 2.17.0
