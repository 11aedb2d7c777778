people: {ana: write, cy: read, di: none, zed: none}
files: {OWNERS: "approvers: [ana]\nreviewers: [di]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: di, comment: /lgtm}
  - {expect: {no_labels: lgtm, last_says: "`lgtm.who: either`"}}
  - {who: cy, comment: /lgtm}
  - {expect: {labels: lgtm, assignees: [cy]}}
  - {who: ana, land: {files: {.github/pacegate.yaml: "{lgtm: {who: owners}, owners: {need_access: false}}"}}}
  - {who: cy, comment: /lgtm}
  - {expect: {no_labels: lgtm, last_says: "only the changed files' owners can lgtm (`lgtm.who: owners`)"}}
  - {who: di, comment: /lgtm}
  - {expect: {labels: lgtm}}
