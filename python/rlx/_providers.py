"""ONNX Runtime's providers and devices, of which rlx has the CPU and Vulkan."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from rlx._errors import InvalidError, UnsupportedError
from rlx._ort import PROVIDER

CPU = "CPUExecutionProvider"
VULKAN = "VulkanExecutionProvider"

Providers = str | Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]


def get_available_providers() -> list[str]:
    """The CPU comes first, so a session that is given them all runs there."""
    return [CPU, VULKAN]


def get_all_providers() -> list[str]:
    return [CPU, VULKAN]


def get_device() -> str:
    return "CPU"


def choose_device(providers: Providers | None, options: ProviderOptions | None) -> str:
    """That of the first provider that rlx has."""
    if isinstance(providers, str):
        providers = [providers]
    if providers and options and len(providers) != len(options):
        raise InvalidError("providers and provider_options must have the same length")
    devices, lacking = [], []
    for position, provider in enumerate(providers or ()):
        match provider:
            case str(name):
                entries = options[position] if options else {}
            case (str(name), Mapping() as entries):
                pass
            case _:
                raise InvalidError(f"a provider is a name or (name, options), found {provider!r}")
        if name == VULKAN:
            devices.append(device_name("vulkan", entries.get("device_id", 0)))
        elif name in (CPU, PROVIDER):
            devices.append("cpu")
        else:
            lacking.append(name)
    device = devices[0] if devices else "cpu"
    for name in lacking:
        place = "the CPU" if device == "cpu" else device
        warnings.warn(f"rlx has no {name}, and runs on {place}", stacklevel=3)
    return device


def device_name(device_type: str, device_id: int | str = 0) -> str:
    """As the extension has it."""
    kind = device_type.lower()
    if kind not in ("cpu", "vulkan"):
        raise UnsupportedError(f"rlx has no device {device_type!r}, only 'cpu' and 'vulkan'")
    if kind == "vulkan" and not str(device_id).isdecimal():
        raise InvalidError(f"device_id should be a number from 0 on, found {device_id!r}")
    return kind if kind == "cpu" else f"vulkan:{int(device_id)}"


def describe_providers(device: str) -> dict[str, dict[str, str]]:
    kind, _, number = device.partition(":")
    return {CPU: {}} if kind == "cpu" else {VULKAN: {"device_id": number}, CPU: {}}
