"""ONNX Runtime's providers and devices, of which rlx has the CPU alone."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from rlx._errors import InvalidError, UnsupportedError
from rlx._ort import PROVIDER

CPU = "CPUExecutionProvider"

Providers = str | Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]


def get_available_providers() -> list[str]:
    return [CPU]


def get_all_providers() -> list[str]:
    return [CPU]


def get_device() -> str:
    return "CPU"


def check_providers(providers: Providers | None, options: ProviderOptions | None) -> None:
    if isinstance(providers, str):
        providers = [providers]
    if providers and options and len(providers) != len(options):
        raise InvalidError("providers and provider_options must have the same length")
    for provider in providers or ():
        match provider:
            case str(name) | (str(name), Mapping()):
                if name not in (CPU, PROVIDER):
                    warnings.warn(f"rlx has no {name}, and runs on the CPU", stacklevel=3)
            case _:
                raise InvalidError(f"a provider is a name or (name, options), found {provider!r}")


def check_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise UnsupportedError(f"rlx has no device {device_type!r}, only 'cpu'")
