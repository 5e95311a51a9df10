known:
  - spec: COLL-02
    verdict: fail
    reason: 'seen 2026-12-31: 1 B at offset 3000 of data1, written by rank 2 on n01, read by rank 1 on n01: data of no pattern (first byte 0xe9, want 0x16)'
  - spec: COLL-04
    verdict: hang
    reason: 'seen 2026-12-31: rank 0 in pwrite(data3, 512 KiB at 1 MiB) for 4.2 s, state S, and rank 1 likewise; ranks 2-5 wait for them in write-all data3 (exchange 98)'
