"""An accelerator that needs no GPU: a PrivateUse1 device whose memory and kernels are the CPU's.

As on CUDA, an operator refuses tensors of two devices, `numpy()` refuses a device tensor, and `backward()` runs on a
thread of its own. It has no streams, generators, autocast or collectives. It cannot be removed from a process, and an
error on the backward thread ends that process.
"""

import functools
import os
import sys
import traceback
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "standin"
aten = torch.ops.aten
CPU_KERNEL = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
# These change only sizes, strides or storages, so the CPU's kernels serve as they are.
VIEWS = "as_strided view _reshape_alias unfold view_as_real view_as_complex"
SETTERS = "set_.source_Storage set_.source_Storage_storage_offset set_.source_Tensor"
# torch's generic forms of these would look for a kernel by the device's name.
WHOLE = "convolution convolution_backward native_layer_norm native_group_norm"
# On an accelerator these expect fused kernels, which the CPU lacks.
RECURRENT = "lstm.input lstm.data lstm_cell gru.input gru.data gru_cell"
# CUDA also lets these take tensors from the host.
MAY_MIX = ("copy", "index.", "index_put", "_ctc_loss", "_pack_padded")


class DeviceGuard(torch._C._acc.DeviceGuard):
    def type_(self) -> Any:
        """torch calls this while an error leaves the backward thread, and would abort without showing the error."""
        try:
            os.getpid()  # any call into C reports a pending error
        except SystemError as wrapper:
            sys.stdout.flush()
            traceback.print_exception(wrapper.__cause__)
            os._exit(1)
        return torch._C._autograd.DeviceType.PrivateUse1


def is_ours(x: object) -> bool:
    return isinstance(x, torch.Tensor | torch.UntypedStorage) and x.device.type == NAME


def storage_over(memory: torch.UntypedStorage) -> torch.UntypedStorage:
    storage = torch._C._construct_storage_from_data_pointer(memory.data_ptr(), torch.device(NAME, 0), memory.nbytes())
    storage.memory = memory
    return storage


def point(x: torch.Tensor, storage: torch.UntypedStorage, like: torch.Tensor) -> torch.Tensor:
    layout = like.storage_offset(), like.shape, like.stride()
    return aten.set_.source_Storage_storage_offset.redispatch(CPU_KERNEL, x, storage, *layout)


def to_device(x: Any) -> Any:
    if not isinstance(x, torch.Tensor):
        return x
    return point(torch._C._acc.create_empty_tensor((0,), x.dtype), storage_over(x.untyped_storage()), x)


def to_host(x: Any) -> Any:
    """A CPU tensor over the same memory."""
    if isinstance(x, torch.device):
        return torch.device("cpu")
    if not is_ours(x):
        return x
    host = torch.empty(0, dtype=x.dtype, device="cpu")
    host.set_(x.untyped_storage().memory, x.storage_offset(), x.shape, x.stride())
    torch._C._set_conj(host, x.is_conj())
    torch._C._set_neg(host, x.is_neg())
    return host


def taking_numbers(op: Any, args: tuple[Any, ...]) -> Any:
    """The 2 of `x % 2` arrives as a number, though the overload wants a tensor. Another overload takes it."""
    wanted = (str(argument.type) for argument in op._schema.arguments)
    has_number = any(kind == "Tensor" and isinstance(x, int | float) for kind, x in zip(wanted, args, strict=False))
    return op.overloadpacket if has_number else op


def on_cpu(op: Any, *args: Any, **kwargs: Any) -> Any:
    with torch._C.DisableTorchFunction():
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        if any(x.ndim and not is_ours(x) for x in tensors) and not any(word in op.__name__ for word in MAY_MIX):
            raise RuntimeError(f"Expected all tensors to be on the same device, but {op} found {NAME}:0 and cpu")
        hosts = {id(x): to_host(x) for x in tensors}
        host_args, host_kwargs = tree_map(lambda x: hosts[id(x)] if id(x) in hosts else to_host(x), (args, kwargs))
        result = taking_numbers(op, args)(*host_args, **host_kwargs)
        for x in filter(is_ours, tensors):  # the operator may have resized it
            host, storage = hosts[id(x)], x.untyped_storage()
            if storage.nbytes() != storage.memory.nbytes() or (x.shape, x.stride()) != (host.shape, host.stride()):
                point(x, storage_over(storage.memory), host)
        given = {id(hosts[id(x)]): x for x in tensors}
        return tree_map(lambda x: given[id(x)] if id(x) in given else to_device(x), result)


def through_host(op: Any, *args: Any) -> Any:
    """As differentiable copies there and back."""
    result = op(*tree_map(lambda x: x.cpu() if is_ours(x) else x, args))
    return tree_map(lambda x: x.to(NAME), result)


def overload(name: str) -> Any:
    packet, _, variant = name.partition(".")
    return getattr(getattr(aten, packet), variant or "default")


def install() -> list[torch.library.Library]:
    """The device works for as long as the result is kept."""
    _setup_privateuseone_for_python_backend(NAME, device_guard=DeviceGuard())
    everything, kernels = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    everything.fallback(on_cpu, "PrivateUse1")
    for name in [*VIEWS.split(), *SETTERS.split()]:
        kernels.impl(name, functools.partial(overload(name).redispatch, CPU_KERNEL), "PrivateUse1")
    for name in [*WHOLE.split(), "copy_"]:
        kernels.impl(name, functools.partial(on_cpu, overload(name)), "PrivateUse1")
    for name in RECURRENT.split():
        kernels.impl(name, functools.partial(through_host, overload(name)), "AutogradPrivateUse1")
    clone = torch.UntypedStorage.clone  # needs an allocator, which a device written in Python cannot have
    torch.UntypedStorage.clone = lambda self: storage_over(self.memory.clone()) if is_ours(self) else clone(self)
    return [everything, kernels]
