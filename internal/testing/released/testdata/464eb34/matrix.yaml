baseline: known.yaml
focus: COLL-01$
seed: 7
env: {OMP_NUM_THREADS: 1}
matrix:
  dir: /mnt/scratch
  ranks: [2, 3]
  hint: [{}, {cb_nodes: 1}]
  exclude:
    - {ranks: 3, hint: {cb_nodes: 1}}
  include:
    - {ranks: 3, stall: 2m}
    - {name: other-build, dir: /mnt/scratch, ranks: 2, binary: pfstest, wrapper: timeout 1h}
    - {name: application, dir: /mnt/scratch, command: "ls ${{ dir }}"}
