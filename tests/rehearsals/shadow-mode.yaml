people: {ana: write, bo: write}
files: {OWNERS: "approvers: [ana]", .github/pacegate.yaml: "mode: shadow\njobs: {unit: {run: 'true'}}"}
steps:
  - {who: bo, open: {files: {x: a}}}
  - {who: ana, comment: "/approve\n/lgtm\n/close\n/hold"}
  - {who: ana, label: do-not-merge/hold}
  - {who: bo, unlabel: do-not-merge/hold}
  - {who: ana, land: {files: {.github/pacegate.yaml: "mode: shadow\njobs: {"}}}
  - {expect: {comments: 0, no_labels: [approved, lgtm], assignees: [], reviewers: [], state: open}}
  - {who: ana, land: {files: {.github/pacegate.yaml: "jobs: {unit: {run: 'true'}}"}}}
  - {expect: {comments: 0, labels: [approved, lgtm], state: open, needs: Needs unit.}}
  - {who: bo, comment: Ready?}
  - {expect: {status: success, state: open, says: BUILD PASSED}}
  # A branch from before the config, and a config that is misnamed.
  - {who: ana, land: {branch: old, delete: .github/pacegate.yaml}}
  - {who: ana, land: {delete: .github/pacegate.yaml, files: {.github/pacegate.yml: "mode: Shadow"}}}
  - {who: bo, open: {files: {y: a}, base: old, body: /close}}
  - {expect: {comments: 0, state: open}}
