"""Ready-made torch benchmarks: `python -m pacegate_bench.torch train --model resnet50`."""
