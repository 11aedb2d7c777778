people: {ana: write, zed: none}
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "{approve: {ignore_review_state: true}, lgtm: {review_acts_as_lgtm: true}}"
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: ana, review: approve}
  - {expect: {labels: lgtm, no_labels: approved, says: "Approve button counts as `/lgtm`."}}
  - {who: ana, land: {delete: .github/pacegate.yaml}}
  - {expect: {labels: approved, no_labels: lgtm, says: "Approve button counts as `/approve`."}}
  - {who: ana, dismiss: 2}
  - {expect: {no_labels: approved}}
