people: {ana: write, nat: write, dee: write, zed: none}
files: {OWNERS: "approvers: [ana]", pkg/net/OWNERS: "approvers: [nat]", docs/OWNERS: "approvers: [dee]"}
steps:
  - {who: zed, open: {files: {pkg/net/x.go: a}}}
  - {expect: {says: "`/assign @nat`", never_says: "`ana`"}}
  - {who: zed, push: {files: {docs/x.md: a}}}
  - {expect: {says: ["`/assign @ana`", "for `pkg/net/x.go`: needs `ana` (from `OWNERS`) or `nat`"]}}
  - {who: zed, comment: /assign @nat}
  - {expect: {says: ["Assigned and able to approve: `nat`", "`/assign @dee`", 'META={"approvers":["dee"]}']}}
