installed: false
people: {ana: write, bo: write, cy: write, robot: write}
files:
  OWNERS: "approvers: [ana]\nreviewers: [cy]"
  .github/pacegate.yaml: "{jobs: {unit: {run: 'true'}}, labels: {size: {s: 2}}}"
steps:
  - {who: bo, open: {files: {x: "a\n"}}}
  - {who: robot, label: size/XS}
  - {who: robot, label: size/L}
  - {who: ana, comment: "/approve\n/lgtm\n/hold\n/close\n/test all\n/retitle Old\n/aprove"}
  - {who: robot, label: lgtm}
  - {wait: 1h}
  - {install: true}
  - {wait: 11m}
  - {expect: {labels: approved, no_labels: [lgtm, do-not-merge/hold, size/L], state: open, title: A change}}
  - {expect: {comments: 0, reviewers: [], needs: "Needs /lgtm, unit."}}
  - {who: bo, push: {files: {x: "a\nb\n"}}}
  - {expect: {says: ["**APPROVED**", BUILD PASSED], comments: 3, labels: size/S, no_labels: size/XS, state: open}}
