people: {ana: write, bo: write}
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "checks: {required: [cla], ignore: [codecov/*, 'gpu [*]', Nightly]}"
steps:
  - {who: bo, open: {files: {x: a}}}
  - {who: ana, comment: "/lgtm\n/approve"}
  - {expect: {status: pending, needs: Needs cla (expected).}}
  # What passes, and what does not count.
  - {status: {CLA: success, tide: pending, codecov/patch: failure}}
  - {check: {a: neutral, b: skipped, "gpu [old]": failure}}
  - {workflow: {name: Nightly, jobs: {soak: pending}}}
  - {workflow: {name: Triage, event: issue_comment, jobs: {sort: failure}}}
  - {expect: {status: success}}
  # A check and a status of one name, and another App that uses the bot's names.
  - {check: {cla: timed_out, pacegate: pending}}
  - {status: {pacegate/unit: error}}
  - {expect: {status: failure, needs: [cla (failed), pacegate (pending), pacegate/unit (failed)]}}
  - {status: {pacegate/unit: success}}
  - {check: {pacegate: success}}
  - {who: ana, rerun_check: cla}
  - {wait: 5m}
  - {expect: {status: pending, needs: Needs cla (pending).}}
  - {check: {cla: success}}
  # A new run replaces a cancelled one. One workflow's job does not replace another's of the same name.
  - {workflow: {name: CI, jobs: {test: cancelled, "${{ matrix.os }}": cancelled}}}
  - {expect: {status: failure, needs: test (cancelled)}}
  - {workflow: {name: CI, event: push, jobs: {test: failure}}}
  - {workflow: {name: CI, jobs: {test: success}}}
  - {expect: {status: failure, needs: Needs test (failed).}}
  - {workflow: {name: CI, event: push, jobs: {test: success}}}
  - {expect: {status: success}}
  # The sweep finds what a lost webhook would have reported.
  - {wait: 10m}
  - {workflow: {name: Docs, conclusion: startup_failure}, webhook: lost}
  - {expect: {status: success}}
  - {wait: 5m}
  - {expect: {status: failure, needs: Needs Docs (failed).}}
