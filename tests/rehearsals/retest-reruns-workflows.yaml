people: {ana: write, root: admin, zed: none, mo: none}
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "checks: {ignore: Nightly}"
steps:
  - {who: zed, open: {files: {x: a}}}
  - {workflow: {name: CI}}
  - {workflow: {name: Nightly}}
  - {who: ana, approve_workflows: true}
  - {workflow: {name: CI, jobs: {lint: success, "test (3.11)": failure}}}
  - {workflow: {name: Nightly, jobs: {soak: failure}}}
  - {who: zed, comment: /retest}
  - {expect: {workflows: {CI: failure}, last_says: cannot run until, no_labels: needs-ok-to-test}}
  - {who: ana, comment: "/ok-to-test\n/lgtm\n/approve"}
  - {who: mo, comment: /retest}
  - {expect: {workflows: {CI: failure}, status: failure}}
  - {who: zed, comment: /retest-required}
  - {expect: {workflows: {CI: pending, Nightly: failure}, checks: {lint: success}, status: pending}}
  - {who: zed, comment: /retest-required}
  - {expect: {last_says: no workflow has ended in failure}}
  - {who: zed, comment: /retest}
  - {expect: {workflows: {Nightly: pending}}}
  - {workflow: {name: CI, jobs: {"test (3.11)": failure}}}
  - {wait: 31d}
  - {who: zed, comment: /retest}
  - {expect: {last_says: ["could not rerun the workflow `CI`", created over a month ago], status: failure}}
  - {who: root, comment: '/override "CI / test (3.11)" its image is broken'}
  - {expect: {status: success}}
