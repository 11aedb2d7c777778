# An example for `pacegate rehearse`.
people: {ana: write, bo: write, zed: none}      # admin, write, triage, read or none
labels: [Feature request]                       # labels that the repository has
files:                                          # the base branch; --repo DIR starts from a real checkout
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "jobs: {unit: {run: python src/x.py}}"
steps:
  - {who: zed, open: {title: Fix, body: "@pacegate add [feature request]", files: {src/x.py: "x = 1"}}}
  - {who: ana, comment: /approve}
  - {who: bo, comment: /ok-to-test}
  - {who: bo, comment: /lgtm}
  - {expect: {labels: [approved, lgtm, Feature request], says: BUILD PASSED, status: success}}
  - {who: bo, land: {files: {README.md: hi}}}   # the base branch moves
  - {who: zed, rebase: true}
  - {who: bo, comment: "/ok-to-test\n/lgtm", webhook: lost}
  - {wait: 10m}                                 # the next sweep finds it
  - {expect: {status: success}}
