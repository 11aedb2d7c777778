people: {ana: write, bo: write, zed: none, yan: none}
files: {OWNERS: "approvers: [bo]", .github/pacegate.yaml: "reviews: {block_on_unresolved_threads: true}"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: yan, review: request_changes}
  - {who: ana, review: request_changes}
  - {who: bo, comment: "/lgtm\n/approve"}
  - {who: ana, inline: Why?}
  - {expect: {status: pending, needs: "Needs the changes requested by ana, 1 thread resolved."}}
  - {who: bo, dismiss: 3}
  - {who: zed, resolve: 5}
  - {expect: {status: success}}
  - {who: ana, review: request_changes}
  - {expect: {status: pending}}
  - {who: ana, comment: /lgtm}
  - {expect: {status: success}}
