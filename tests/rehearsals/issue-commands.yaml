people: {ana: write, mia: read, zed: none, yan: none}
teams: {release: [mia]}
milestones: [v1.0, Next year]
files: {.github/pacegate.yaml: "{milestones: {maintainers: [playground/release]}, ignore_commands: [/assign]}"}
steps:
  - {who: zed, issue: {title: Crash, body: "/cc @ana\n/assign"}}
  - {expect: {comments: 0, assignees: []}}
  - {who: yan, comment: "/close\n/retitle Mine\n/lifecycle stale\n/close"}
  - {expect: {state: open, title: Crash, labels: lifecycle/stale}}
  - {who: ana, comment: "/retitle Fixes #3\n/milestone v1.0\n/lifecycle frozen"}
  - {expect: {labels: lifecycle/frozen, no_labels: lifecycle/stale, milestone: "", last_says: [by accident, "only `playground/release`"]}}
  - {who: mia, comment: "/retitle Crash in `List<T>` *only*\n/milestone next year\n/good-first-issue"}
  - {expect: {title: "Crash in `List<T>` *only*", milestone: Next year, labels: [help wanted, good first issue], last_says: first contribution}}
  - {who: mia, comment: "/milestone v2\n/milestone clear\n/remove-help\n/close not-planned"}
  - {expect: {state: closed, milestone: "", no_labels: [help wanted, good first issue], says: ["`v1.0` or `Next year`", "Closed, as `mia` asked"]}}
  - {who: yan, comment: /reopen}
  - {expect: {state: closed}}
  - {who: zed, comment: /reopen}
  - {expect: {state: open, last_says: Reopened}}
  - {who: zed, open: {files: {x: a}, body: "/help\n/lifecycle frozen\n/lifecycle rotten\n\n@pacegate help"}}
  - {expect: {labels: lifecycle/rotten, no_labels: [help wanted, lifecycle/frozen], says: [only an issue can be frozen, "| `/retitle TITLE` |"]}}
  - {who: yan, comment: /close}
  - {expect: {state: closed}}
