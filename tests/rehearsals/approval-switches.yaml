people: {ana: write, bo: write, cy: write}
files:
  OWNERS: "approvers: [ana, bo]"
  .github/pacegate.yaml: |
    approve: {require_self_approval: true, lgtm_acts_as_approve: true, issue_required: true}
    lgtm: {required: 2}
steps:
  - {who: ana, open: {files: {x: a}, body: "<!-- Fixes #123 -->"}}
  - {expect: {needs: "/lgtm (0 of 2), /approve, a linked issue"}}
  - {who: bo, comment: "/lgtm\n/lgtm"}
  - {expect: {no_labels: [lgtm, approved], needs: "Needs /lgtm (1 of 2), a linked issue."}}
  - {who: cy, comment: /lgtm no-issue}
  - {expect: {labels: lgtm, no_labels: approved}}
  - {who: bo, comment: "/approve no-issue\n/approve"}
  - {expect: {status: success, says: "linked issue was waived by `bo`"}}
  - {who: bo, comment: /lgtm cancel}
  - {who: ana, comment: /approve}
  - {expect: {no_labels: [lgtm, approved]}}
  - {who: ana, edit: {step: 1, to: "Fixes #7"}}
  - {expect: {labels: approved, says: "Associated issue: `#7`"}}
