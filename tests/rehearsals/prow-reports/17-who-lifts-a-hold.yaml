people: {ana: read, bo: write, tia: triage, zed: none, yan: none}
files: {OWNERS: "approvers: [bo]"}
steps:
  - {who: yan, open: {files: {x: a}}}
  - {who: bo, comment: "/lgtm\n/approve"}
  - {who: zed, comment: /hold}
  - {expect: {status: success, last_says: author or a collaborator can place}}
  - {who: ana, comment: /hold until the release}
  - {who: zed, comment: /unhold}
  - {who: yan, comment: "/hold\n/hold cancel"}
  - {expect: {labels: do-not-merge/hold, needs: held by ana, says: "only `ana`, who placed", last_says: still held by}}
  - {who: tia, unlabel: do-not-merge/hold}
  - {expect: {labels: do-not-merge/hold, status: pending, last_says: "@tia, I have put"}}
  - {who: ana, comment: /remove-hold}
  - {expect: {no_labels: do-not-merge/hold, status: success}}
  - {who: tia, label: do-not-merge/hold}
  - {who: yan, comment: "/hold\n/unhold"}
  - {expect: {labels: do-not-merge/hold, status: pending}}
  - {who: ana, comment: /hold}
  - {who: bo, comment: /unhold}
  - {expect: {no_labels: do-not-merge/hold, status: success}}
