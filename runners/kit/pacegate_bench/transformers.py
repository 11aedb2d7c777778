"""Makes a Hugging Face script a benchmark: `Trainer(callbacks=[pacegate_bench.transformers.Callback()])`."""

from __future__ import annotations

from typing import Any, ClassVar

from pacegate_bench.callbacks import LoopCallback

# The runner looks for this line, and then ignores those figures.
_NOTICE = "pacegate_bench is timing this Trainer, so its own train_* figures do not measure training"


class Callback(LoopCallback):
    """Times `train`, without evaluation and checkpoints, and stops it when the loop ends. It takes `steps`'s options.

    The Trainer shows a callback no batch, so `work` is a number for each batch, by default the batch size.
    """

    _BASES: ClassVar[dict[str, str]] = {"transformers": "TrainerCallback"}

    def on_train_begin(self, args: Any, state: Any, control: Any, train_dataloader: Any = None, **_: Any) -> None:
        if callable(self._work) or (self._work is None and self._options.unit == "tokens"):
            raise TypeError(f"the Trainer shows a callback no batch; pass work, the {self._options.unit} in each")
        size = getattr(state, "train_batch_size", None) or args.train_batch_size
        self._batch_work = size if self._work is None else self._work
        is_counted = self._work is None and args.world_size == 1  # the ranks' last batches are padded
        self._last_work = _last_size(train_dataloader, size) if is_counted else self._batch_work
        if state.is_world_process_zero:
            print(_NOTICE, flush=True)
        self._begin(args.dataloader_num_workers or None)

    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        self._resume()

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self._resume()

    def on_substep_end(self, *_: Any, **__: Any) -> None:
        self._add_batch(self._batch_work, ends_step=False)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        ends_epoch = float(state.epoch).is_integer()
        if not self._add_batch(self._last_work if ends_epoch else self._batch_work, ends_step=True):
            control.should_training_stop = True
        elif control.should_evaluate or control.should_save:
            self._pause()

    def on_prediction_step(self, *_: Any, **__: Any) -> None:
        self._pause()  # in case a later callback asked for the evaluation

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if control.should_evaluate or control.should_save:
            self._pause()

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._end()


def _last_size(loader: Any, size: int) -> int:
    """Return the number of samples in an epoch's last batch."""
    try:
        rest = len(loader.dataset) - (len(loader) - 1) * size
    except (TypeError, AttributeError):  # a stream has no length
        return size
    return rest if 0 < rest < size else size
