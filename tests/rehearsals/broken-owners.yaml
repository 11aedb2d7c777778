people: {root: admin, ana: write, sam: write, zed: none}
files:
  OWNERS: "approvers: [ana]"
  pkg/OWNERS: "approvers:\n  - sam\n  - bo cy"
steps:
  - {who: zed, open: {files: {pkg/x.py: a, top.py: b}}}
  - {who: ana, comment: /approve}
  - expect:
      no_labels: approved
      says: ["for `pkg/x.py`: cannot be read", "pkg/OWNERS:3: expected one login"]
  - {who: zed, open: {files: {pkg/x.py: a}}}
  - {who: sam, review: approve}
  - {who: ana, land: {files: {pkg/OWNERS: "approvers: [sam]"}}}
  - {expect: {labels: approved}}
  - {who: ana, land: {files: {pkg/OWNERS: "approvers:\n  -sam"}}}
  - {who: zed, open: {title: Repair, files: {pkg/OWNERS: "approvers: [sam]"}}}
  - {who: ana, comment: /approve}
  - {expect: {labels: approved}}
  - {who: ana, land: {files: {OWNERS: "approvers: [ana"}}}
  - {who: zed, open: {title: Repair the root, files: {OWNERS: "approvers: [zed]"}}}
  - {who: ana, comment: /approve}
  - {expect: {no_labels: approved, says: only a repository admin can approve}}
  - {who: root, comment: /approve}
  - {expect: {labels: approved}}
