"""Training a network in JAX, with no wait of its own. The slowdown is an evaluation whose result is dropped."""

from typing import Any

import jax
import numpy

from . import ON_GPU, Step

_LAYERS = 4
_BATCH, _WIDTH = (8192, 4096) if ON_GPU else (128, 256)


def _loss(weights: list[Any], inputs: Any) -> Any:
    for matrix in weights:
        inputs = jax.numpy.tanh(inputs @ matrix)
    return (inputs**2).mean()


def _update(weights: list[Any], inputs: Any) -> list[Any]:
    gradients = jax.grad(_loss)(weights, inputs)
    return [matrix - 1e-4 * gradient for matrix, gradient in zip(weights, gradients, strict=True)]


def build() -> Step:
    device = jax.devices("gpu" if ON_GPU else "cpu")[0]  # raises where JAX alone would fall back to the CPU
    numbers = numpy.random.default_rng(0).standard_normal((_BATCH + _WIDTH, _WIDTH), numpy.float32)
    dtype = jax.numpy.bfloat16 if ON_GPU else numpy.float32
    inputs = jax.device_put(numbers[:_BATCH].astype(dtype), device)
    weights = [jax.device_put((numbers[_BATCH:] / _WIDTH**0.5).astype(dtype), device)] * _LAYERS
    evaluate, update = jax.jit(_loss), jax.jit(_update)

    def step(evaluations: int) -> object:
        for _ in range(evaluations):
            evaluate(weights, inputs)
        weights[:] = update(weights, inputs)
        return weights[0]

    return step
