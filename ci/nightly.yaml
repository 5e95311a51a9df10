# pfstest's own nightly matrix. Start it with ci/nightly.
baseline: ci/known.yaml
matrix:
  wrapper: [ci/bed ext4, ci/bed xfs, ci/bed btrfs, ci/bed tmpfs, ci/bed glusterfs, ci/bed moosefs]
  include:
    # The baseline lists how GlusterFS departs from POSIX, spec by spec.
    - {wrapper: ci/bed glusterfs, expect: posix}
    - {name: two-phase, wrapper: ci/bed ext4, ranks: 7, hint: {collective_buffering: true, cb_nodes: 3, cb_buffer_size: 64k}}
    - {name: tcp, wrapper: ci/bed tmpfs, ranks: 2, transport: tcp, wait: poll}
    - {name: unoptimised, wrapper: ci/bed tmpfs, binary: .build/unoptimised, focus: COLL}
    - {name: two-nodes, wrapper: ci/bed glusterfs ci/nodes ssh 2, ranks: 4, expect: posix}
    # A whole run deadlocks a client of SeaweedFS.
    - {name: seaweedfs, wrapper: ci/bed seaweedfs, ranks: 2, expect: posix, no-reproducers: true, focus: "^(LOCK-0[1237]|META-12|CONS-30)$"}
    - {name: explore-ext4, wrapper: ci/bed ext4, ranks: 4, explore: 10m}
    - {name: explore-xfs, wrapper: ci/bed xfs, ranks: 4, explore: 10m}
    - {name: explore-btrfs, wrapper: ci/bed btrfs, ranks: 4, explore: 10m}
    - {name: outages-ext4, wrapper: ci/bed ext4, explore: 10m, client-outage: cut-power, outages: 100}
    - {name: outages-xfs, wrapper: ci/bed xfs, explore: 10m, client-outage: cut-power, outages: 100}
    - {name: outages-btrfs, wrapper: ci/bed btrfs, explore: 10m, client-outage: cut-power, outages: 100}
    - {name: outages-nfs4, wrapper: ci/bed nfs4, ranks: 2, stall: 3m, explore: 30m, server-outage: restart-server, client-outage: cut-off-client, outages: 12}
    # Kernel clients, in guests. On OCFS2 each small write to a shared file waits for the other guest, so its collective specs would take hours.
    - {name: nfs3, wrapper: ci/bed nfs3, ranks: 2, stall: 3m}
    - {name: nfs4, wrapper: ci/bed nfs4, ranks: 2, stall: 3m}
    - {name: cephfs, wrapper: ci/bed cephfs, ranks: 2, stall: 3m}
    - {name: ocfs2, wrapper: ci/bed ocfs2, ranks: 2, stall: 3m, focus: "^(COLL-0[124]|STRIPE|FLUSH|CONS|LOCK|META)"}
    - {name: explore-nfs4, wrapper: ci/bed nfs4, ranks: 2, stall: 3m, explore: 10m}
    # Real MPI libraries: the oldest and the newest, and one that mangles quotes on its command line.
    - {name: openmpi-3.1.3, wrapper: ci/bed ext4 ci/with-mpi openmpi-3.1.3, engine: mpi, mpi-io: ompio, ranks: 4, stall: 10s}
    - {name: openmpi-5.0.3, wrapper: ci/bed ext4 ci/with-mpi openmpi-5.0.3, engine: mpi, mpi-io: ompio, ranks: 4, focus: COLL-0}
    - {name: openmpi-5.0.11, wrapper: ci/bed ext4 ci/with-mpi openmpi-5.0.11, engine: mpi, mpi-io: ompio, ranks: 4, stall: 10s}
    - {name: openmpi-5.0.11-romio, wrapper: ci/bed ext4 ci/with-mpi openmpi-5.0.11, engine: mpi, mpi-io: romio, ranks: 4, stall: 10s}
    - {name: mpich-5.0.2, wrapper: ci/bed ext4 ci/with-mpi mpich-5.0.2, engine: mpi, mpi-io: romio, ranks: 4, stall: 10s}
    - name: impi-two-nodes
      wrapper: ci/with-mpi impi-2021.16.0 ci/nodes slurm 2 env I_MPI_HYDRA_IFACE=eth0 I_MPI_FABRICS=ofi FI_PROVIDER=tcp FI_TCP_IFACE=eth0
      dir: /tmp
      engine: mpi
      hosts: n1:3,n2:1
      focus: COLL-0[14]
    - {name: soak, wrapper: ci/bed xfs, focus: COLL-0, repeat: 5, load: 1, jitter: 2ms}
    - {name: hdf5-mpich, wrapper: ci/bed ext4, ranks: 3, engine: hdf5, h5cc: h5pcc.mpich}
    - {name: hdf5-openmpi, wrapper: ci/bed ext4, ranks: 3, engine: hdf5, h5cc: h5pcc.openmpi}
    - {name: pnetcdf, wrapper: ci/bed ext4, ranks: 3, engine: pnetcdf, mpicc: mpicc.openmpi}
    - name: explore-stock
      stall: 10m
      command: go test -tags nightly -count=1 -v ./internal/explore/dataset -timeout 30m -run StockBuild
    - {name: bandwidth, wrapper: ci/bed ext4, bench: all, ranks: 2, size: 16MiB}
    - name: health
      stall: 5m
      command: env TEST_HEALTH_NODES=16 go test -count=1 -timeout 30m ./internal/health -run BadNodes|HealthyBed
    - name: slow-tests
      stall: 10m
      command: go test -tags nightly -count=1 -timeout 1h ./internal/testing/... ./internal/triage -run NoCommandMisleads|NoSpecTolerates|GreenAndLeaves|KernelNFS|LowestLayer
    - name: planted-faults
      stall: 10m
      command: go test -tags nightly -count=1 -timeout 3h ./internal/explore/posix -run PlantedFaults|TwoFaults
    - name: faults-of-recovery
      stall: 10m
      command: go test -tags nightly -count=1 -timeout 2h ./internal/explore/outage
    - name: traces
      stall: 5m
      command: >-
        sh -ec 'ci/compare-traces trace .build/nightly .build/traces;
        for bed in glusterfs moosefs seaweedfs; do ci/bed $bed ci/compare-traces try .build/nightly .build/traces 2; done'
    - {name: accept-ext4, stall: 2m, command: ci/bed ext4 ci/accept .build/nightly accept}
    - {name: accept-seaweedfs, stall: 2m, command: ci/bed seaweedfs ci/accept .build/nightly reject --recover remount-clients}
    - {name: accept-sshfs, stall: 2m, command: ci/bed sshfs ci/accept .build/nightly reject}
    # The list of docs/found.md.
    - name: found
      stall: 10m
      command: go test -tags nightly -count=1 -v -timeout 3h ./ci/findings -run StillShows -skip StillShows/guest-
    - name: found-in-guests
      stall: 30m
      command: go test -tags nightly -count=1 -v -timeout 6h ./ci/findings -run StillShows/guest-
    - name: manual
      stall: 10m
      command: go test -tags nightly -count=1 -timeout 1h ./internal/testing/manual
    - name: installed
      stall: 10m
      command: go test -tags nightly -count=1 -timeout 30m ./internal/testing/installed
