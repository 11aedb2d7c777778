# An example of .github/pacegate.yaml. Every key is optional, and so is the file.
# Pacegate reads it from the tip of a pull request's base branch. Check it with `pacegate check`.

mentions: [mxnet-label-bot]          # names that the bot answers to, besides @pacegate and its own login
trusted_bots: [dependabot]           # apps whose pull requests are built without /ok-to-test

lgtm: {required: 1}                  # docs/guides/review.md has the other switches of review
approve: {reset_on_push: false}
review_requests: {count: 2}

labels:                              # docs/guides/labels.md has the rest
  size: true
  needs_rebase: true
  paths: {area/docs: ["docs/**"]}
  required: {needs-kind: ^kind/}
  restricted: {backport: [my-org/release-team]}

builds: {levels: {L2: before_merge}, comments: each}
checks: {ignore: ["codecov/*"]}      # external CI counts towards the status; docs/guides/external-ci.md

jobs:                                # docs/guides/jobs.md has the other keys
  lint:
    setup: pip install ruff          # runs first, with the network, in the job's own Python environment
    run: ruff check
    drafts: true

  unit:
    needs: lint
    setup: pip install -e '.[test]'
    run: pytest --junitxml=report.xml --cov --cov-report=xml
    coverage: {report: coverage.xml, patch_floor: 70%}
    cache: ~/.cache/pip              # starts as the base branch left it
    timeout: 30m                     # for the whole job; 1h if not given
    skip_if_only_changed: ["docs/**", "**/*.md"]

  multi-gpu:
    level: L2                        # once the pull request meets every other requirement
    matrix: [2xH100, 2xA100]
    image: pytorch/pytorch
    shm: 8G
    run: torchrun --nproc-per-node 2 tests/distributed.py

  resnet50:                          # docs/guides/gate.md has the other keys of a benchmark
    runs_on: gpu                     # or cpu, a device such as H100 or 8xH100, a runner's --label, or a list
    needs: lint                      # no GPU time before it passes
    setup: pip install -e .          # runs once for the base and once for the pull request
    benchmark: python -m pacegate_bench.torch train --model mynet.models:resnet50 --batch 128
    budget: 5m                       # how long to keep measuring while there is no verdict
    metrics:
      throughput:
        threshold: {H100: 3600, H200: 3800}   # images/s, by the runner's device; or one number for all
        tolerance: 3%                         # against the base, measured in the same build; 2% if not given

history: {when: nightly}             # measure the default branch too, and open an issue if it slows down

merge: {method: squash}              # merge what is ready; docs/guides/merging.md

cla: {url: "https://example.com/cla", bots: [dependabot]}   # docs/guides/cla.md
dco: true
welcome: true                        # docs/guides/checklist.md
checklist: {sections: [Description], no_fixups: true}
turn_labels: true                    # docs/guides/waiting-and-reminders.md
reminders: {after: 7d}
stale: {after: 60d, close_after: 7d}
mail: {pull_requests: dev@lists.example.com}                # docs/guides/mail.md
