# Fixing a typo under a command ran CI again.
people: {ana: write}
files:
  .github/pacegate.yaml: "{mentions: [mxnet-bot], jobs: {clang: {run: 'true', manual: true}}}"
steps:
  - {who: ana, open: {files: {x: y}}}
  - {who: ana, comment: "@mxnet-bot run ci [clang]\nthnaks"}
  - {who: ana, edit: {step: 2, to: "@mxnet-bot run ci [clang]\nthanks"}}
  - {wait: 6m}
  - {expect: {says: BUILD PASSED, never_says: ["[[2]", BUILD CANCELLED]}}
