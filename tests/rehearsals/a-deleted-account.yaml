people: {ana: write, bo: write, cy: write, zed: none}
files: {OWNERS: "approvers: [ana, bo, cy, ghost]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: ana, comment: "/approve\n/lgtm"}
  - {wait: 20m}
  - {who: ana, delete_account: true}
  - {wait: 1h}
  - {expect: {no_labels: [approved, lgtm], status: pending}}
  - {who: cy, comment: "/approve\n/lgtm\n/close", webhook: lost}
  - {who: cy, delete_account: true}
  - {who: zed, delete_account: true}
  - {wait: 6m}
  - {expect: {no_labels: [approved, lgtm], state: open, says: "`/assign @bo`"}}
  - {who: bo, comment: "/approve\n/lgtm"}
  - {expect: {status: success}}
