"""The caches that compilers keep in a side's home and temporary folder, and the autotuning choices among their files.

An autotuner times some candidates and caches the winner, so its choice is a random draw. If every process of a side
repeated the first one's draw, one unlucky draw would look like a consistent slowdown. So the choices are deleted before
each process, while the compiled code stays. A cache that the job has moved elsewhere is its own, and is left alone.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from pacegate_runner.workspace.folders import glob, is_folder, remove, walk

JAX_FOLDER = PurePath(".cache/pacegate-jax")  # below the home folder

_INDUCTOR, _TRITON, _JAX = "tmp/torchinductor_*", "home/.triton/cache", f"home/{JAX_FOLDER}"
_FOLDERS = (_INDUCTOR, _TRITON, _JAX, "home/.nv/ComputeCache", "home/.cupy/kernel_cache", "home/.cache/torch/kernels")
# Inherited from the machine, each of these would give both sides, and other jobs, one cache.
_SHARING_VARIABLES = (
    *("TORCHINDUCTOR_CACHE_DIR", "TORCHINDUCTOR_*REMOTE_CACHE", "TRITON_CACHE_DIR", "TRITON_HOME", "CUDA_CACHE_PATH"),
    *("CUPY_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR", "NUMBA_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "VLLM_CACHE_ROOT"),
    *("PYTORCH_KERNEL_CACHE_PATH", "PYTHONPYCACHEPREFIX"),
)
# These move with XDG_CACHE_HOME, which a job keeps because it also holds downloads.
_IN_CACHE_HOME = {
    "TORCH_EXTENSIONS_DIR": "torch_extensions",
    "PYTORCH_KERNEL_CACHE_PATH": "torch/kernels",
    "VLLM_CACHE_ROOT": "vllm",
}

# Choices made when a kernel first runs: Inductor's, coordinate descent included, and `triton.autotune`'s.
_RUN_TIME_CHOICES = ("??/*.best_config", "triton/*/*/*.autotune.json")
# Signs that Inductor timed kernels while it compiled: for max-autotune and padding, for fusion, and for a C++ wrapper.
_COMPILE_TIME_CHOICES = ("cache/*", "??/*.kernel_perf", "??/*.cubin", "??/*.hsaco")
_GRAPHS = ("fxgraph", "aotautograd")  # they contain what was chosen then; the kernels' binaries are elsewhere
_XLA_CHOICES = "xla_gpu_per_fusion_autotune_cache_dir/*"  # each cached program contains them too


def unshared(inherited: Mapping[str, str], home: PurePath) -> dict[str, str]:
    """Return the machine's variables, changed so that each compiler keeps its cache in the side's own folders."""
    kept = {
        name: value
        for name, value in inherited.items()
        if not any(fnmatchcase(name, pattern) for pattern in _SHARING_VARIABLES)
    }
    moved = _IN_CACHE_HOME if "XDG_CACHE_HOME" in inherited else {}
    return kept | {name: str(home / ".cache" / folder) for name, folder in moved.items()}


class CompilerCaches:
    """The caches in one side's folder, from the time when its setup is done. Use it while the side has no process."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._from_setup = set(self._paths())

    def forget_choices(self) -> None:
        for path in list(self._choices()):
            _delete(path)

    def reset(self) -> None:
        """Delete all that the benchmark's processes have added."""
        added = set(self._paths()) - self._from_setup
        for path in added:
            if path.parent not in added:
                _delete(path)

    def _choices(self) -> Iterator[Path]:
        for cache in self._caches(_INDUCTOR):
            yield from _matches(cache, *_RUN_TIME_CHOICES)
            if timings := _matches(cache, *_COMPILE_TIME_CHOICES):
                yield from (*_matches(cache, *_GRAPHS), *timings)
        for cache in self._caches(_TRITON):
            yield from _matches(cache, "*/*.autotune.json")
        yield from (cache for cache in self._caches(_JAX) if _matches(cache, _XLA_CHOICES))

    def _caches(self, *patterns: str) -> list[Path]:
        return list(filter(is_folder, _matches(self._folder, *patterns)))

    def _paths(self) -> Iterator[Path]:
        for cache in self._caches(*_FOLDERS):
            yield from (cache, *(Path(entry.path) for entry in walk(cache)))


def _matches(folder: Path, *patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in glob(folder, pattern)]


def _delete(path: Path) -> None:
    if is_folder(path):
        remove(path)
    else:
        with suppress(OSError):
            path.unlink()
