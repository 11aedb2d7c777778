people: {ana: write, dee: write, sam: write, vic: write, bo: write, zed: none}
files:
  OWNERS_ALIASES: "aliases: {Leads: [Ana]}"
  OWNERS: |
    filters:
      ".*": {approvers: [leads]}
      'go\.mod$': {approvers: [dee]}
  pkg/OWNERS: "approvers: [sam]"
  vault/OWNERS: "options: {no_parent_owners: true}\napprovers: [vic]"
  vault/key.py: "secret = 1"
steps:
  - {who: zed, open: {files: {go.mod: a, pkg/x.go: b}}}
  - {expect: {says: ["`/assign @ana`", "for `pkg/x.go`: needs `ana` (from `OWNERS`) or `sam`"]}}
  - {who: bo, comment: /approve}
  - {expect: {says: "you are not an approver of any file that this pull request changes. Ask `ana`."}}
  - {who: dee, comment: /approve}
  - {expect: {no_labels: approved, says: ["approved by `dee`", "`/assign @sam`"]}}
  - {who: sam, comment: "/approve\nI like the cancellation fix."}
  - {expect: {labels: approved, says: "This PR is **APPROVED**", never_says: NOT APPROVED}}
  - {who: zed, push: {files: {pkg/y.go: c}}}
  - {expect: {labels: approved}}
  # A file moved out of a directory still needs that directory's owners.
  - {who: zed, push: {rename: {vault/key.py: pkg/key.py}}}
  - {who: ana, comment: /approve}
  - {expect: {no_labels: approved, says: "for `vault/key.py`: needs `vic`"}}
  - {who: vic, review: approve}
  - {expect: {labels: approved}}
  - {who: bo, comment: /approve cancel}
  - {expect: {labels: approved, says: you have no approval here to withdraw}}
  - {who: vic, review: request_changes}
  - {expect: {no_labels: approved}}
  - {who: vic, inline: /approve}
  - {expect: {labels: approved}}
  - {who: vic, comment: /remove-approve}
  - {expect: {no_labels: approved}}
  - {who: vic, comment: /approve cancle}
  - {expect: {no_labels: approved, says: so I did neither}}
