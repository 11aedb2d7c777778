"""The callbacks in the real Lightning and Hugging Face trainers, on a clock that only the script moves."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from pacegate_runner.formats.metric import Hints
from pacegate_runner.formats.reading import read_output
from pacegate_runner.workspace.python import KIT
from tests.support.tools import require

pytestmark = pytest.mark.long

# A sample takes 0.25 s to load and 0.25 s to learn, and all else takes far longer.
COMMON = """
import json, pickle, torch, pacegate_bench, pacegate_bench.timing
from pacegate_bench.position import position
from pacegate_bench.workers import background_workers
now, seen = [0.0], {"steps": {}, "workers": 0, "loops": []}
pacegate_bench.timing.perf_counter = lambda: now[0]
def spend(seconds): now[0] += seconds

class Data(torch.utils.data.Dataset):
    def __len__(self): return 24
    def __getitem__(self, index):
        spend(0.25)
        return {"x": torch.ones(3), "labels": torch.zeros(1)}

def loss(layer, x):
    spend(0.25 * len(x) if layer.training else 1000)
    seen["workers"] += background_workers()
    seen["loops"] += [position.loop] * layer.training
    if layer.training: pacegate_bench.check("x", x)
    return layer(x).square().mean()
"""

LIGHTNING = """
import lightning, pytorch_lightning
class Validation(torch.utils.data.DataLoader):
    def __iter__(self): spend(1000); return super().__iter__()
def fit(package, name, options={}, others=(), **limits):
    class Model(package.LightningModule):
        def __init__(self): super().__init__(); self.layer = torch.nn.Linear(3, 1)
        def training_step(self, batch, _): return loss(self.layer, batch["x"])
        def validation_step(self, batch, _): loss(self.layer, batch["x"])
        def on_save_checkpoint(self, _): spend(1000)
        def on_train_epoch_end(self): spend(3 * (name == "slow_epochs"))
        def train_dataloader(self): spend(3 * (name == "slow_epochs")); return torch.utils.data.DataLoader(Data(), 4)
        def val_dataloader(self): return Validation(Data(), 4)
        def configure_optimizers(self): return torch.optim.SGD(self.parameters(), 0.01)
    callback = pickle.loads(pickle.dumps(pacegate_bench.lightning.Callback(name, **{"seconds": 1e5, **options})))
    trainer = package.Trainer(callbacks=[*others, callback], accelerator="cpu", logger=False, **limits)
    trainer.fit(Model())
    seen["steps"][name] = trainer.global_step
fit(lightning, "trainer_ends", max_epochs=3)
fit(pytorch_lightning, "loop_ends", {"count": 4}, max_epochs=99, accumulate_grad_batches=2)
weights = lightning.pytorch.callbacks.ModelCheckpoint(save_weights_only=True)
fit(lightning, "slow_epochs", {"warmup": 6}, [weights], max_epochs=3, reload_dataloaders_every_n_epochs=1)
"""

TRAINER = """
import transformers
class Model(torch.nn.Module):
    def __init__(self): super().__init__(); self.layer = torch.nn.Linear(3, 1)
    def forward(self, x, labels): return {"loss": loss(self.layer, x)}
    def state_dict(self): spend(1000); return super().state_dict()
class Slow(transformers.TrainerCallback):
    def on_epoch_end(self, *_, **__): spend(6)
def train(name, options={}, others=(), when="epoch", size=4, **limits):
    arguments = transformers.TrainingArguments(
        "out", use_cpu=True, per_device_train_batch_size=size, eval_strategy=when, save_strategy=when, **limits
    )
    callback = pacegate_bench.transformers.Callback(name, **{"seconds": 1e5, **options})
    data = {"train_dataset": Data(), "eval_dataset": Data()}
    trainer = transformers.Trainer(Model(), arguments, **data, callbacks=[callback, *others])
    seen["steps"][name] = trainer.train().global_step
train("trainer_ends", num_train_epochs=3)
train("loop_ends", {"count": 3, "warmup": 6}, num_train_epochs=99, gradient_accumulation_steps=2)
train("slow_epochs", {"warmup": 4}, [Slow()], "no", size=7, num_train_epochs=3)
"""


@pytest.mark.parametrize(
    ("script", "packages"),
    [(LIGHTNING, ["lightning", "pytorch_lightning"]), (TRAINER, ["transformers", "accelerate"])],
    ids=["lightning", "transformers"],
)
def test_a_callback_omits_validation_and_checkpoints_whichever_ends_first(tmp_path, monkeypatch, script, packages):
    require(all(map(find_spec, packages)), " and ".join(packages))
    monkeypatch.setenv("PYTHONPATH", str(KIT.parent))
    monkeypatch.setenv("PACEGATE_CHECKS", str(tmp_path / "checks"))
    command = [sys.executable, "-c", COMMON + script + "json.dump(seen, open('seen', 'w'))"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    rates = {
        metric.name: (metric.value, metric.unit) for metric in read_output(done.stdout + done.stderr, Hints()).metrics
    }
    assert rates.keys() == {"trainer_ends", "loop_ends", "slow_epochs"}  # and none of the trainer's own figures
    assert rates["loop_ends"] == (2, "samples/s")
    assert rates["slow_epochs"][0] == 24 / (12 + 6)
    # The Trainer's loader fetches a batch ahead, so its warm-up loads one that is learnt in a timed step.
    assert rates["trainer_ends"][0] == (2 if script is LIGHTNING else 13 * 4 / (13 + 12))
    seen = json.loads((tmp_path / "seen").read_text())
    slow = 18 if script is LIGHTNING else 12  # steps; the Trainer's epochs end in a smaller batch
    assert seen["steps"] == {"trainer_ends": 18, "loop_ends": 9, "slow_epochs": slow}
    assert seen["workers"] == 0
    assert seen["loops"] == ["trainer_ends"] * 18 + ["loop_ends"] * 18 + ["slow_epochs"] * slow
    checks = map(json.loads, next(tmp_path.glob("checks*")).read_text().splitlines())
    assert [each["step"] for each in checks if each["loop"] == "loop_ends"] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
