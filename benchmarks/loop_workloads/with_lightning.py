"""A Lightning script, with its default progress bar, logger and checkpoints."""

import tempfile

import lightning
import torch

import pacegate_bench

from .images import loader, network
from .plant import SECONDS


class Classifier(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.network = network()

    def training_step(self, batch: list[torch.Tensor], _: int) -> torch.Tensor:
        loss = torch.nn.functional.cross_entropy(self.network(batch[0]), batch[1])
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.01)


with tempfile.TemporaryDirectory() as folder:
    callbacks = [pacegate_bench.lightning.Callback(seconds=SECONDS)]
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=1000, default_root_dir=folder, callbacks=callbacks)
    trainer.fit(Classifier(), loader())
