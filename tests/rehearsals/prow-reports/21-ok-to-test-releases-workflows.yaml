people: {ana: none, bo: write, zed: none}
members: [ana]
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {expect: {no_labels: needs-ok-to-test, never_says: /ok-to-test}}
  - {workflow: {name: CI}}
  - {who: zed, comment: "/ok-to-test\n/retest"}
  - {expect: {workflows: {CI: waiting}, labels: needs-ok-to-test, needs: [/ok-to-test, CI (awaiting approval)]}}
  - {expect: {says: ["commenting `/ok-to-test`", cannot run until]}}
  - {who: ana, comment: /ok-to-test}
  - {workflow: {name: Docs}}  # it comes later
  - {expect: {workflows: {CI: pending, Docs: pending}, labels: ok-to-test, no_labels: needs-ok-to-test}}
  - {expect: {needs: CI (pending), never_needs: approval}}
  # By default, trust is for one commit.
  - {who: zed, push: {files: {x: b}}}
  - {workflow: {name: CI}}
  - {expect: {workflows: {CI: waiting}, labels: needs-ok-to-test, last_says: There is a new commit}}
  - {who: bo, land: {files: {.github/pacegate.yaml: "builds: {ok_to_test: pull_request}"}}}
  - {who: ana, comment: /ok-to-test}
  - {who: zed, push: {files: {x: c}}}
  - {workflow: {name: CI}}
  - {expect: {workflows: {CI: pending}}}
  - {who: ana, comment: /ok-to-test cancel}
  - {workflow: {name: Docs}}
  - {expect: {workflows: {Docs: waiting}, labels: needs-ok-to-test}}
