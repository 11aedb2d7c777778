# An overridden job ran, and failed, again when the base moved.
people: {ana: admin, bo: write}
files:
  OWNERS: "approvers: [bo]"
  .github/pacegate.yaml: "{lgtm: {required: 0}, jobs: {e2e: {run: sh e2e.sh}}}"
steps:
  - {who: bo, open: {files: {e2e.sh: "exit 1"}}}
  - {who: bo, comment: /override e2e it is mine}
  - {who: ana, comment: "/override e2e\n/override e3e a typo"}
  - {expect: {says: [only an admin, "give a reason", "no job or check `e3e`"], status: failure}}
  - {who: ana, comment: /override e2e its cluster is down}
  - {who: ana, land: {files: {README.md: moved}}}
  - {who: bo, comment: /retest}
  - {expect: {says: "even if the base branch moves; a push ends the override", never_says: "[[2]", status: success}}
  - {who: bo, push: {files: {e2e.sh: "exit 2"}}}
  - {expect: {says: status 2, status: failure}}
  - {who: ana, comment: "/override-sticky e2e: down all week"}
  - {who: bo, push: {files: {e2e.sh: "exit 3"}}}
  - {expect: {says: later commits included, never_says: status 3, status: success}}
  - {who: bo, comment: /override cancel}
  - {expect: {says: status 3, status: failure}}
  - {who: ana, comment: /override e2e once more}
  - {who: ana, role: {ana: write}}
  - {expect: {status: failure}}
