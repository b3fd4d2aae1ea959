"""What to write here in place of PyTorch's and Keras's spellings, for our error messages."""

from __future__ import annotations

# Each key is the name of an attribute, a function or a keyword argument that we do not have.
HINTS = {
    # PyTorch's tensors
    "view": "Write .reshape(shape)",
    "unsqueeze": "Write x[:, None], or np.expand_dims(x, axis)",
    "permute": "Write .transpose(axes)",
    "expand": "Write np.broadcast_to(x, shape)",
    "contiguous": "Leave it out",
    "t": "Write .T",
    "cat": "Write ag.concatenate",
    "tensor": "Write ag.Tensor",
    "mm": "Write a @ b",
    "bmm": "Write a @ b",
    "matmul": "Write a @ b",
    "pow": "Write x ** exponent",
    "clamp": "Write .clip(low, high)",
    "masked_fill": "Write ag.where(mask, value, x)",
    "gather": "Write np.take_along_axis",
    "numel": "Write .size",
    "dim": "Write axis= for the argument, and .ndim for the number of axes",
    "keepdim": "Write keepdims=",
    "clone": "Write .copy()",
    "float": 'Write .astype("float32")',
    "double": 'Write .astype("float64")',
    "to": "Write .astype(dtype). Everything runs on the CPU",
    "cpu": "Leave it out. Everything runs on the CPU",
    "cuda": "Leave it out. Everything runs on the CPU",
    "device": "Leave it out. Everything runs on the CPU",
    "tolist": "Write .data.tolist()",
    "requires_grad_": "Assign to .requires_grad",
    "retain_grad": "Leave it out. Every node keeps its gradient",
    "retain_graph": "Leave it out. A graph stays until you drop it",
    "create_graph": "Write ag.grad(ag.grad(f)) for a second derivative",
    "gradient": "Write seed=",
    "grad_fn": "Print the node, or write ag.draw(node)",
    "zero_": "Write .zero_grad() for the gradient, and .data[...] = 0 for the value",
    "fill_": "Write .data[...] = value",
    "copy_": "Write .data = value",
    "add_": "Write .data += value",
    "sub_": "Write .data -= value",
    "mul_": "Write .data *= value",
    "div_": "Write .data /= value",
    # Keras's variables
    "numpy": "Write .data",
    "assign": "Write .data = value",
    "assign_add": "Write .data += value",
    "assign_sub": "Write .data -= value",
    "trainable": "Write .requires_grad",
}


def hint(name: str) -> str:
    """A sentence to put at the end of an error about this name, or nothing."""
    return f" {HINTS[name]}." if name in HINTS else ""


def missing(owner: str, name: str) -> AttributeError:
    """The error for an attribute that `owner` does not have."""
    return AttributeError(f"{owner} has no attribute {name!r}.{hint(name)}")
