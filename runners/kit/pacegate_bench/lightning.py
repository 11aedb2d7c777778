"""Makes a Lightning script a benchmark: `Trainer(callbacks=[pacegate_bench.lightning.Callback()])`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from pacegate_bench.batches import work_in
from pacegate_bench.callbacks import LoopCallback
from pacegate_bench.workers import declared_workers


class Callback(LoopCallback):
    """Times `fit`, without validation and checkpoints, and stops it when the loop ends. It takes `steps`'s options."""

    _BASES: ClassVar[dict[str, str]] = {"lightning.pytorch": "Callback", "pytorch_lightning": "Callback"}

    def on_train_start(self, trainer: Any, *_: Any) -> None:
        self._global_step = trainer.global_step
        self._begin(declared_workers(trainer.train_dataloader))
        # No hook marks the start of a validation's loader, the end of a checkpoint, or one of the weights alone.
        for owner, method in (
            (trainer.fit_loop.epoch_loop.val_loop, "run"),
            (trainer, "save_checkpoint"),
            (trainer.strategy, "remove_checkpoint"),
        ):
            setattr(owner, method, partial(self._untimed, getattr(owner, method)))

    def on_train_epoch_start(self, *_: Any) -> None:
        self._resume()

    def on_train_batch_start(self, *_: Any) -> None:
        self._resume()  # an epoch that continues from a checkpoint has no start

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, *_: Any) -> None:
        # With manual optimization, nothing is accumulated and `global_step` may never move.
        ends_step = trainer.accumulate_grad_batches == 1 or trainer.global_step != self._global_step
        self._global_step = trainer.global_step
        work = 0 if batch is None else work_in(self._work, self._options.unit)(batch)
        if not self._add_batch(work, ends_step=ends_step):
            trainer.should_stop = True

    def on_train_end(self, *_: Any) -> None:
        self._end()

    def _untimed(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        was_running = self._is_running
        self._pause()
        result = method(*args, **kwargs)
        if was_running:
            self._resume()
        return result
