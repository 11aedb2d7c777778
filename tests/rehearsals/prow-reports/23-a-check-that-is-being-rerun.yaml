people: {ana: write, bo: write}
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: bo, open: {files: {x: a}}}
  - {workflow: {name: CI, jobs: {lint: success, build: failure}}}
  - {who: ana, comment: "/lgtm\n/approve"}
  - {expect: {status: failure, needs: Needs build (failed).}}
  - {who: ana, rerun_workflow: CI}
  - {who: ana, comment: Any news?}
  - {expect: {checks: {build: absent}, status: pending, needs: Needs build (expected).}}
  - {workflow: {name: CI, jobs: {build: pending}}}
  - {expect: {status: pending, needs: Needs build (pending).}}
  - {workflow: {name: CI, jobs: {build: success}}}
  - {expect: {status: success}}
