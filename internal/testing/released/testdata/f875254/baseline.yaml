known:
  - spec: COLL-02
    verdict: fail
    reason: 'seen 2026-12-26: 1 B at offset 3000 of data1, written by rank 2 on n01, read by rank 1 on n01: data of no pattern (first byte 0xe8, want 0x17)'
  - spec: COLL-04
    verdict: hang
    reason: 'seen 2026-12-26: rank 0 in pwrite(data3, 512 KiB at 1 MiB) for 4.3 s, state S; ranks 1-5 wait for it in write-all data3 (exchange 98)'
