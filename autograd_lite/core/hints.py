"""What to write here in place of PyTorch's and Keras's spellings, for our error messages."""

from __future__ import annotations

from collections.abc import Iterable

# Each key is the name of an attribute, a function or a keyword argument that we do not have.
HINTS = {
    # PyTorch's tensors
    "view": "Write .reshape(shape)",
    "unsqueeze": "Write x[:, None], or np.expand_dims(x, axis)",
    "permute": "Write .transpose(axes)",
    "expand": "Write np.broadcast_to(x, shape)",
    "expand_as": "Write np.broadcast_to(x, other.shape)",
    "unbiased": "Write ddof=1",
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
    # Keras's layers, models and optimizers
    "add_loss": "Return the term from the module's `penalty` method",
    "losses": "Add up what `penalty()` gives for each of model.modules()",
    "regularizer": "Return the term from the module's `penalty` method",
    "data_format": "Put the channels last, as x.transpose(0, 2, 3, 1) does",
    "dropout": "Put a Dropout layer before it",
    "go_backwards": "Give it x[:, ::-1]",
    "input_length": "Start the model with nn.Input((length,))",
    "mask_zero": "Train on sequences of one length at a time",
    "return_state": "Write the loop in a subclass of nn.Module",
    "weights": "Use get_weights and set_weights, once the model is built",
    "variables": "Write .weights",
    "trainable_variables": "Write .trainable_weights",
    "load_weights": "Use nn.load_model, or set_weights",
    "save_weights": "Use save, or get_weights",
    "run_eagerly": 'Write backend="eager"',
    "lr": "Write learning_rate",
    "weight_decay": "Give the layers a kernel_regularizer",
    "apply": "To take a step, write optimizer.apply_gradients(zip(gradients, weights))",
    # PyTorch's modules and optimizers
    "forward": "Name the method `call`, and run it as model(x)",
    "train": "Call model(x, training=True), or use fit",
    "eval": "Leave it out. A model is in training only when you pass training=True",
    "state_dict": "Use get_weights, or save",
    "load_state_dict": "Use set_weights, or nn.load_model",
    "named_parameters": "Use parameters(). Each weight has a .label",
    "step": "To take a step, write optimizer.apply_gradients((w.grad, w) for w in model.weights)",
    "zero_grad": "Call model.zero_grad()",
    "Linear": "Write nn.Dense(units)",
    "Sigmoid": 'Write nn.Activation("sigmoid")',
    "Tanh": 'Write nn.Activation("tanh")',
    "Conv1d": "Write nn.Conv1D",
    "Conv2d": "Write nn.Conv2D",
    "Parameter": "Hold an ag.Tensor as an attribute",
    "ModuleList": "Use a plain list",
    "MSELoss": "Write nn.losses.MeanSquaredError",
    "CrossEntropyLoss": "Write nn.losses.SparseCategoricalCrossentropy(from_logits=True)",
}


def hint(name: str) -> str:
    """A sentence to put at the end of an error about this name, or nothing."""
    return f" {HINTS[name]}." if name in HINTS else ""


def missing(owner: str, name: str) -> AttributeError:
    """The error for an attribute that `owner` does not have."""
    return AttributeError(f"{owner} has no attribute {name!r}.{hint(name)}")


def refuse_hinted(function: str, options: Iterable[str]) -> None:
    """Raise an error for a keyword argument that is another library's spelling."""
    for name in options:
        if name in HINTS:
            raise TypeError(f"{function} takes no argument {name!r}.{hint(name)}")
