# One red job cost a run of them all.
people: {ben: write}
files:
  .github/pacegate.yaml: "jobs: {cpu: {run: 'true'}, gpu: {run: 'false'}, docs: {run: 'true'}}"
steps:
  - {who: ben, open: {files: {x: y}}}
  - {who: ben, comment: /retest}
  - {expect: {says: ["Running `cpu`, `gpu` and `docs` on", "Running `gpu` on"], needs: gpu (failed)}}
