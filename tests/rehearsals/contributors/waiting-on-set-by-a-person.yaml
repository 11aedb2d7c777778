people: {ana: write, zed: none, yan: none}
labels: [pr-awaiting-response, pr-awaiting-merge]
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "{turn_labels: true, mentions: mxnet-label-bot, jobs: {unit: {run: 'true'}}}"
steps:
  - {who: zed, open: {title: Fix, files: {a: "1"}}}
  - {expect: {labels: [pr-awaiting-review], needs: /ok-to-test}}
  - {who: yan, comment: /label pr-awaiting-response}
  - {expect: {labels: [pr-awaiting-review], no_labels: [pr-awaiting-response], last_says: whom this is waiting on}}
  - {who: ana, comment: "What is this for?\n/turn response"}
  - {wait: 20m}
  - {expect: {labels: [pr-awaiting-response], no_labels: [pr-awaiting-review]}}
  - {who: zed, comment: For speed.}
  - {expect: {labels: [pr-awaiting-review], no_labels: [pr-awaiting-response]}}
  - {who: zed, comment: "@mxnet-label-bot update [pr-awaiting-merge]"}
  - {expect: {labels: [pr-awaiting-merge], no_labels: [pr-awaiting-review]}}
  - {who: ana, label: pr-awaiting-response}
  - {expect: {labels: [pr-awaiting-response], no_labels: [pr-awaiting-merge]}}
  - {who: zed, push: {files: {a: "2"}}}
  - {who: ana, unlabel: pr-awaiting-review}
  - {expect: {labels: [pr-awaiting-review], no_labels: [pr-awaiting-response]}}
