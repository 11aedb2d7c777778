people: {ana: write, bo: write, gone: none}
files: {OWNERS: "approvers: [ana, gone]"}
steps:
  - {who: bo, open: {files: {OWNERS: "approvers: [ana, bo]"}, body: /approve}}
  - {expect: {no_labels: approved, says: you are not an approver}}
  - {who: gone, comment: /approve}
  - {expect: {no_labels: approved, says: have no access to this repository}}
  - {who: ana, comment: /approve}
  - {expect: {labels: approved}}
  - {who: ana, land: {files: {OWNERS: "approvers: [gone]"}}}
  - {expect: {no_labels: approved}}
  - {who: ana, land: {files: {OWNERS: "approvers: [bo]"}}, webhook: lost}
  - {expect: {no_labels: approved}}
  - {wait: 6m}
  - {expect: {labels: approved, says: "Approved by `bo` (author)"}}
  - {who: bo, comment: /approve cancel}
  - {expect: {no_labels: approved}}
