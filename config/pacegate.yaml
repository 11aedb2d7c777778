# An example of .github/pacegate.yaml. Every key is optional, and so is the file.
# Pacegate reads it from the tip of a pull request's base branch. Check it with `pacegate check`.

mentions: [mxnet-label-bot]          # names it answers to, besides @pacegate and its own login
trusted_bots: [dependabot]           # apps whose pull requests are built without /ok-to-test

lgtm: {required: 1}                  # docs/review.md has the other switches of review
approve: {reset_on_push: false}
review_requests: {count: 2}

labels:                              # docs/labels.md has the rest
  size: true
  needs_rebase: true
  paths: {area/docs: ["docs/**"]}
  required: {needs-kind: ^kind/}
  restricted: {backport: [my-org/release-team]}

jobs:
  unit:
    setup: pip install -e '.[test]'  # runs first, in the job's own Python environment
    run: pytest
    timeout: 30m                     # for the whole job; 1h if not given
    skip_if_only_changed: ["docs/**", "**/*.md"]

  resnet50:                          # docs/gate.md has the other keys of a benchmark
    runs_on: gpu                     # or cpu, a device such as H100 or 8xH100, a runner's --label, or a list
    submodules: false
    lfs: false
    setup: pip install -e .          # runs once for the base and once for the pull request
    benchmark: python -m pacegate_bench.torch train --model mynet.models:resnet50 --batch 128
    budget: 5m                       # how long to go on measuring while the answer is unclear
    metrics:
      throughput:
        threshold: {H100: 3600, H200: 3800}   # images/s, by the runner's device; or one number for all
        tolerance: 3%                         # against the base, measured in the same build; 2% if not given

history: {when: nightly}             # measure the default branch too, and open an issue when it creeps
