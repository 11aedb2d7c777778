"""A Hugging Face Trainer script that trains a small BERT, with its default progress bar, logs and checkpoints."""

import tempfile

import torch
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

import pacegate_bench

from .plant import SECONDS, slow_down

config = BertConfig(vocab_size=1000, hidden_size=64, num_hidden_layers=2, num_attention_heads=2, intermediate_size=256)
model = BertForSequenceClassification(config)
model.register_forward_pre_hook(slow_down)
texts = [{"input_ids": torch.randint(1000, (32,)), "labels": number % 2} for number in range(1000)]
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(folder, use_cpu=True, num_train_epochs=1000)
    callbacks = [pacegate_bench.transformers.Callback(seconds=SECONDS)]
    Trainer(model, arguments, train_dataset=texts, callbacks=callbacks).train()
