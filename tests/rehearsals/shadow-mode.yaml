people: {ana: write, bo: write}
files: {OWNERS: "approvers: [ana]", .github/pacegate.yaml: "mode: shadow\njobs: {unit: {run: 'true'}}"}
steps:
  - {who: bo, open: {files: {x: a}}}
  - {who: ana, comment: "/approve\n/lgtm\n/close"}
  - {who: ana, land: {files: {.github/pacegate.yaml: "mode: shadow\njobs: {"}}}
  - {expect: {comments: 0, no_labels: [approved, lgtm], assignees: [], reviewers: [], state: open}}
  - {who: ana, land: {files: {.github/pacegate.yaml: "jobs: {unit: {run: 'true'}}"}}}
  - {expect: {comments: 0, labels: [approved, lgtm], state: open, needs: Needs unit.}}
  - {who: bo, comment: Ready?}
  - {expect: {status: success, state: open, says: BUILD PASSED}}
