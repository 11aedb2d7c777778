"""Edits to the code of transformers' BERT and timm's ResNet: faults that must fail, and rewrites that must pass."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Appends `code` to the model's source file. It replaces one method, or function, of that file."""

    model: str
    name: str
    is_fault: bool
    code: str

    def applied_to(self, source: str) -> str:
        return f"{source}\n{self.code}"


def _around(method: str, body: str) -> str:
    """Return code that replaces a method with `body`, in which `original` is the method as it was."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return f"def _edited(self, x, *rest, original={method}, **options):\n{lines}{method} = _edited\n"


def _lowered(method: str, dtype: str) -> str:
    return _around(method, f"with torch.autocast('cpu', torch.{dtype}):\n    return original(self, x).float()")


def _zeroed(method: str, rows: str) -> str:
    return _around(method, f"y = original(self, x, *rest).clone()\ny[{rows}] = 0\nreturn y")


def _cached(method: str) -> str:
    first = "if not hasattr(self, 'kept'):\n    self.kept = (y := original(self, x)).detach()\n    return y"
    return _around(method, f"{first}\nreturn self.kept")


def _with_a_nan(method: str) -> str:
    return _around(method, "y = original(self, x, *rest).clone()\ny[(-1,) * y.dim()] = float('nan')\nreturn y")


def _compiled(method: str) -> str:
    return f"{method} = torch.compile({method})\n"


_SPLIT_LINEAR = """half, dense = x.shape[-1] // 2, self.dense
y = nn.functional.linear(x[..., half:], dense.weight[:, half:], dense.bias)
y = y + nn.functional.linear(x[..., :half], dense.weight[:, :half])
return self.LayerNorm(self.dropout(y) + rest[0])"""
_SPLIT_CONVOLUTION = """first = self.conv1
y = sum(first._conv_forward(x[:, [c]], first.weight[:, [c]], None) for c in (2, 1, 0))
return self.layer4(self.layer3(self.layer2(self.layer1(self.maxpool(self.act1(self.bn1(y)))))))"""
_FUSED_ATTENTION = """
def eager_attention_forward(module, query, key, value, attention_mask, scaling=None, dropout=0.0, **options):
    output = nn.functional.scaled_dot_product_attention(query, key, value, attention_mask, dropout, scale=scaling)
    return output.transpose(1, 2).contiguous(), None
"""
_SKIP_LAYER = "return x if self.attention.self.layer_idx == 3 else original(self, x, *rest, **options)"
_SKIP_BLOCK = "return x if self.conv1.in_channels == self.conv1.out_channels == 256 else original(self, x)"

EDITS = (
    Edit("bert", "bfloat16 in the feed-forward layers", True, _lowered("BertIntermediate.forward", "bfloat16")),
    Edit("bert", "float16 in the feed-forward layers", True, _lowered("BertIntermediate.forward", "float16")),
    Edit("bert", "a skipped layer", True, _around("BertLayer.forward", _SKIP_LAYER)),
    Edit("bert", "a skipped row", True, _zeroed("BertIntermediate.forward", "-1, -1")),
    Edit("bert", "a cached output", True, _cached("BertIntermediate.forward")),
    Edit("bert", "a NaN", True, _with_a_nan("BertOutput.forward")),
    Edit("bert", "a reordered sum", False, _around("BertOutput.forward", _SPLIT_LINEAR)),
    Edit("bert", "scaled_dot_product_attention", False, _FUSED_ATTENTION),
    Edit("bert", "torch.compile", False, _compiled("BertLayer.feed_forward_chunk")),
    Edit("resnet", "bfloat16 in the blocks", True, _lowered("BasicBlock.forward", "bfloat16")),
    Edit("resnet", "float16 in the classifier", True, _lowered("ResNet.forward_head", "float16")),
    Edit("resnet", "a skipped layer", True, _around("BasicBlock.forward", _SKIP_BLOCK)),
    Edit("resnet", "a skipped row", True, _zeroed("BasicBlock.forward", "-1, :, -1")),
    Edit("resnet", "a cached output", True, _cached("ResNet.forward_features")),
    Edit("resnet", "a NaN", True, _with_a_nan("ResNet.forward_head")),
    Edit("resnet", "a reordered sum", False, _around("ResNet.forward_features", _SPLIT_CONVOLUTION)),
    Edit("resnet", "torch.compile", False, _compiled("ResNet.forward")),
)
