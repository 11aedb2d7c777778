"""ResNet-50, which repeats one step in every so many. The slowdown is real work, and its size is known exactly."""

from . import Step, resnet


def build() -> Step:
    run, done = resnet.build(), 0

    def step(period: int) -> None:
        nonlocal done
        done += 1
        run(0)
        if period and done % period == period // 2:  # mid-period, so that a short process errs either way
            run(0)

    return step
