known:
  - spec: COLL-*
    cell: other-build
    where: {mount-type: tmpfs, ranks: "2"}
    verdict: hang
    flaky: true
    reason: vendor case 1234
  - spec: COLL-01
    where: {hint.cb_nodes: "1"}
    reason: vendor case 5678
