"""Changes ONNX Runtime's classes in place, so that subclasses and earlier imports follow."""

import functools
import threading
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

from rlx._launcher import bindings, recipe, summary
from rlx._launcher.shadow import Shadow

# A LoRA adapter's weights reach a run through these RunOptions, and only ONNX Runtime has them.
_with_adapters: weakref.WeakSet[Any] = weakref.WeakSet()


def _around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a method with a function that takes the original first."""

    def replace(wrapper: Callable[..., Any]) -> None:
        if original := getattr(owner, name, None):

            @functools.wraps(original)
            def method(*args: Any, **keywords: Any) -> Any:
                return wrapper(original, *args, **keywords)

            setattr(owner, name, method)

    return replace


def _shadow_of(session: Any, run_options: Any) -> Shadow | None:
    if run_options is not None and run_options in _with_adapters:
        return None
    shadow: Shadow | None = vars(session).get("_rlx")
    return shadow


def _record_options(ort: ModuleType) -> None:
    def record(method: str, original: Any, options: Any, *args: Any) -> None:
        original(options, *args)
        recipe.calls_on.setdefault(options, []).append((method, args))

    for method in (*recipe.WEIGHT_CALLS, *recipe.OTHER_CALLS):
        _around(ort.SessionOptions, method)(functools.partial(record, method))

    @_around(ort.RunOptions, "add_active_adapter")
    def _(original: Any, options: Any, *args: Any) -> None:
        original(options, *args)
        _with_adapters.add(options)


def _patch_creation(session_class: Any) -> None:
    @_around(session_class, "__init__")
    def _(original: Any, self: Any, *args: Any, rlx_own: bool = False, **keywords: Any) -> None:
        vars(self).pop("_rlx", None)
        original(self, *args, **keywords)
        if not rlx_own:
            self._rlx = Shadow(self, self._sess_options_initial)

    @_around(session_class, "set_providers")
    def _(original: Any, self: Any, *args: Any, **keywords: Any) -> None:
        had_shadow = vars(self).pop("_rlx", None)
        original(self, *args, **keywords)
        if had_shadow:
            self._rlx = Shadow(self, self._sess_options_initial)


def _patch_runs(ort: ModuleType) -> None:
    session_class, value_class = ort.InferenceSession, ort.OrtValue

    def arrays(feed: Any) -> dict[str, Any]:
        return {k: v.numpy() if isinstance(v, value_class) else v for k, v in feed.items()}

    @_around(session_class, "run")
    def run(
        original: Any, self: Any, output_names: Any, input_feed: Any, run_options: Any = None
    ) -> Any:
        if not (shadow := _shadow_of(self, run_options)):
            return original(self, output_names, input_feed, run_options)
        return shadow.serve(
            lambda engine: engine.run(
                output_names,
                arrays(input_feed) if shadow.place == summary.RLX else input_feed,
                run_options,
            ),
            lambda: original(self, output_names, input_feed, run_options),
            lambda: arrays(input_feed),
        )

    @_around(session_class, "run_with_ort_values")
    def run_with_ort_values(
        original: Any,
        self: Any,
        output_names: Any,
        input_dict_ort_values: Any,
        run_options: Any = None,
    ) -> Any:
        feed = input_dict_ort_values
        if not (shadow := _shadow_of(self, run_options)):
            return original(self, output_names, feed, run_options)

        def on_rlx(engine: Any) -> Any:
            if shadow.place != summary.RLX:
                return original(engine, output_names, feed, run_options)
            results = engine.run(output_names, arrays(feed), run_options)
            return [value_class.ortvalue_from_numpy(result) for result in results]

        return shadow.serve(
            on_rlx, lambda: original(self, output_names, feed, run_options), lambda: arrays(feed)
        )

    @_around(session_class, "run_with_iobinding")
    def run_with_iobinding(
        original: Any, self: Any, iobinding: Any, run_options: Any = None
    ) -> Any:
        if not (shadow := _shadow_of(self, run_options)):
            return original(self, iobinding, run_options)
        bound = bindings.bound_in(iobinding)

        def on_rlx(engine: Any) -> None:
            run = bound.run_on_rlx if shadow.place == summary.RLX else bound.run_split
            run(engine, iobinding, run_options)

        return shadow.serve(on_rlx, lambda: original(self, iobinding, run_options), bound.feed)

    @_around(session_class, "run_async")
    def run_async(
        original: Any,
        self: Any,
        output_names: Any,
        input_feed: Any,
        callback: Any,
        user_data: Any,
        run_options: Any = None,
    ) -> Any:
        if not _shadow_of(self, run_options):
            return original(self, output_names, input_feed, callback, user_data, run_options)
        self._validate_input(list(input_feed))
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, message = session_class.run(self, output_names, feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        return threading.Thread(target=work).start()


def patch(ort: ModuleType) -> None:
    # The package may be loaded again, around the same classes.
    if "_rlx" in vars(ort.InferenceSession):
        return
    ort.InferenceSession._rlx = None
    _record_options(ort)
    bindings.record_calls(ort.IOBinding)
    _patch_creation(ort.InferenceSession)
    _patch_runs(ort)
