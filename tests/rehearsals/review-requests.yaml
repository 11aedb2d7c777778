people: {ana: write, bo: write, cy: write, di: write, sec: write, zed: none, yan: none}
teams: {api: [cy]}
files:
  OWNERS: "approvers: [di]\nreviewers: [ana, bo]"
  api/OWNERS: "reviewers: [cy]\nrequired_reviewers: [sec, playground/api, yan]"
  .github/pacegate.yaml: "review_requests: {count: 1, ignore_drafts: true}"
steps:
  - {who: zed, open: {files: {x: a}, body: /cc @ana for the docs}}
  - {expect: {reviewers: [ana]}}
  - {who: zed, comment: /cc @di @yan}
  - {expect: {reviewers: [ana, di], last_says: "request a review from `yan`"}}
  - {who: di, comment: /uncc}
  - {expect: {reviewers: [ana]}}
  # ana has a review waiting, and bo has none.
  - {who: zed, open: {files: {x: b, api/x: c}, draft: true}}
  - {expect: {reviewers: []}}
  - {who: zed, ready: true}
  - {expect: {reviewers: [bo, cy, sec, playground/api]}}
