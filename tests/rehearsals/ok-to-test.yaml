people: {ana: write, rita: read, mo: none, zed: none, "tidy[bot]": none, tidy: none}
members: [mo]
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: |
    trusted_bots: [tidy]
    jobs:
      unit: {run: "grep -q good x"}
steps:
  - {who: zed, open: {files: {x: bad, .github/pacegate.yaml: "jobs: {}"}}}
  - {who: zed, comment: /ok-to-test}
  - {who: rita, comment: /ok-to-test}
  - {who: ana, label: ok-to-test}
  - {who: ana, comment: "/test all\n/retest"}
  - {who: ana, comment: /ok-to-test 0000000}
  - expect:
      never_says: BUILD STARTED
      labels: needs-ok-to-test
      no_labels: ok-to-test
      says: ["A maintainer, such as `ana`,", only someone with write access, cannot run until, is now at]
  - {who: mo, comment: /ok-to-test}
  - {expect: {says: [BUILD STARTED, BUILD FAILED, "**unit failed:** the command exited with status 1"], status: failure}}
  - {expect: {labels: ok-to-test, no_labels: needs-ok-to-test}}
  - {who: zed, push: {files: {x: good}}}
  - {expect: {labels: needs-ok-to-test, no_labels: ok-to-test}}
  - {expect: {says: There is a new commit, never_says: BUILD PASSED, status: pending}}
  - {who: ana, comment: /ok-to-test}
  - {expect: {says: BUILD PASSED}}
  - {who: "tidy[bot]", open: {files: {x: good}}}
  - {expect: {says: BUILD PASSED, never_says: /ok-to-test}}
  - {who: tidy, open: {files: {x: good}}}
  - {expect: {says: /ok-to-test, never_says: BUILD}}
