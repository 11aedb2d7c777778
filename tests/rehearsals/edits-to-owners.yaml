people: {ana: write, zed: none}
files: {OWNERS: "approvers: [ana, old]"}
steps:
  - {who: zed, open: {files: {OWNERS: "approvers:\n- ana\n- old\n- zed"}, body: /approve}}
  - {expect: {no_labels: [approved, do-not-merge/invalid-owners-file], says: "#L4): 'zed' does not count"}}
  - {expect: {never_says: "'old' does not count"}}
  - {who: zed, push: {files: {OWNERS: "reviewers: [ana]\nlabels: [approved]"}}}
  - {expect: {status: failure, no_labels: approved, says: [the root names no approver, "#L2): 'approved' is set only"]}}
  - {who: zed, push: {delete: OWNERS, files: {pkg/OWNERS: "maintainers: [ana]"}}}
  - {expect: {status: failure, says: [the root names no approver, "'maintainers' is ignored"]}}
