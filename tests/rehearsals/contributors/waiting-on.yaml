people: {ana: write, bo: write, zed: none, yan: none}
files:
  OWNERS: "approvers: [ana]\nreviewers: [bo]"
  .github/pacegate.yaml: "turn_labels: {merge: ready}"
steps:
  - {who: zed, open: {title: "[WIP] Fix", files: {a: "1"}}}
  - {expect: {labels: [pr-work-in-progress]}}
  - {who: zed, retitle: Fix}
  - {expect: {labels: [pr-awaiting-review], no_labels: [pr-work-in-progress]}}
  - {who: bo, review: request_changes}
  - {who: yan, comment: "+1"}
  - {who: zed, comment: "/assign bo\n@pacegate help\n@pacegate add [bug]\n!build"}
  - {expect: {labels: [pr-awaiting-response], no_labels: [pr-awaiting-review]}}
  - {who: zed, comment: I think it is right as it is.}
  - {expect: {labels: [pr-awaiting-review], no_labels: [pr-awaiting-response]}}
  - {who: bo, inline: Not here.}
  - {expect: {labels: [pr-awaiting-response]}}
  - {who: zed, reply: {step: 11, says: "Why?"}}
  - {expect: {labels: [pr-awaiting-review]}}
  - {who: bo, review: request_changes}
  - {who: zed, push: {files: {a: "2"}}}
  - {expect: {labels: [pr-awaiting-review]}}
  - {status: {ci: pending}}
  - {expect: {labels: [pr-awaiting-testing], no_labels: [pr-awaiting-review]}}
  - {status: {ci: failure}}
  - {expect: {labels: [pr-awaiting-response]}}
  - {who: zed, comment: "Is that my doing?"}
  - {expect: {labels: [pr-awaiting-review]}}
  - {who: ana, comment: It is.}
  - {expect: {labels: [pr-awaiting-response]}}
  - {status: {ci: success}}
  - {who: ana, comment: "/approve"}
  - {who: bo, comment: /lgtm}
  - {expect: {labels: [ready], no_labels: [pr-awaiting-review, pr-awaiting-response, pr-awaiting-merge]}}
