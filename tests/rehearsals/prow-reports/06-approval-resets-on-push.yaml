people: {ana: write, bo: write}
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: bo, open: {files: {x: a}}}
  - {who: ana, comment: /approve}
  - {who: bo, push: {files: {x: rewritten}}}
  - {expect: {labels: approved}}
  - {who: ana, land: {files: {.github/pacegate.yaml: "{approve: {reset_on_push: true}, lgtm: {required: 0}}"}}}
  - {expect: {no_labels: approved, last_says: "The approval from `ana` no longer counts"}}
  - {who: ana, comment: /approve}
  - {who: bo, rebase: true}
  - {expect: {labels: approved, status: success}}
  - {who: bo, push: {files: {x: again}}}
  - {expect: {no_labels: approved, status: pending, comments: 3}}
