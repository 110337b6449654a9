"""A session's runs and kernels, in the trace format that ONNX Runtime writes."""

import itertools
import json
import os
import threading
import time
from pathlib import Path
from typing import Any

from rlx._errors import InvalidError
from rlx._native import Trace
from rlx._ort import PROVIDER


class Profiler:
    def __init__(self, prefix: str, start_ns: int, trace: Trace) -> None:
        """The session was created from `start_ns` until now."""
        self._stem = f"{prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}"
        self._start_ns, self._trace, self._process = start_ns, trace, os.getpid()
        self._created = self._event(
            "Session", "session_initialization", start_ns, time.time_ns(), threading.get_native_id()
        )

    def _event(self, kind: str, name: str, start: int, end: int, thread: int) -> dict[str, Any]:
        times = {"dur": (end - start) // 1000, "ts": (start - self._start_ns) // 1000}
        place = {"pid": self._process, "tid": thread}
        return {"cat": kind, **place, **times, "ph": "X", "name": name, "args": {}}

    def write(self) -> str:
        """Ends the trace, and returns the name of its file."""
        events = [self._created]
        for node, ops, start, end, thread in self._trace.close():
            if not ops:
                events.append(self._event("Session", "model_run", start, end, thread))
                continue
            events.append(self._event("Node", f"{node}_kernel_time", start, end, thread))
            events[-1]["args"] = {"op_name": ops, "provider": PROVIDER}
        text = "[\n" + ",\n".join(map(json.dumps, events)) + "\n]\n"
        # Sessions of the same second must not replace each other's.
        names = (f"{self._stem}{f'_{n}' if n else ''}.json" for n in itertools.count())
        name = next(name for name in names if not os.path.lexists(name))
        try:
            with Path(name).open("x") as file:
                file.write(text)
        except OSError as error:
            raise InvalidError(f"cannot write the profile {name!r}: {error.strerror}") from error
        return name
