"""rlx's side of one session of ONNX Runtime, which stays ready for all that rlx does not serve."""

import contextlib
import copy
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

from rlx import _settings
from rlx._errors import InternalError, NotCachedError, UnsupportedError
from rlx._launcher import background, summary
from rlx._launcher.helper import Feed, Helper, Order, can_help
from rlx._launcher.recipe import Recipe

Result = TypeVar("Result")

# After this many calls that only ONNX Runtime could serve, it gets them all.
_MAX_FAILURES = 3
# Calls of different shapes, kept for the variants that they may need.
_MAX_FEEDS = 4
_CPU_PROVIDERS = {"CPUExecutionProvider", "AzureExecutionProvider"}


def name_of(model: str | bytes, graph_name: str) -> str:
    return model if isinstance(model, str) else f"the model {graph_name!r} of {len(model)} bytes"


class Shadow:
    def __init__(self, session: Any, given_options: Any) -> None:
        model = session._model_path or session._model_bytes
        model = os.fsdecode(model) if session._model_path else model
        self.name = name_of(model, session.get_modelmeta().graph_name)
        self.tally = summary.tally_for(self.name)
        self.falls_back = _settings.wants_fallback({"rlx.fallback": "ort"})
        # Without a fallback, a refusal must reach the caller.
        self.is_background = self.falls_back and _settings.wants_background()
        # The extension's Session, or one of ONNX Runtime with the provider.
        self.engine: Any = None
        self.place = summary.RLX
        self.is_serving = self.is_settled = self.is_helped = self.was_called = False
        self.preparing_in = 0
        self.failures = 0
        self.feeds: dict[object, Feed] = {}
        try:
            options = session.get_session_options()
            if others := set(session.get_providers()) - _CPU_PROVIDERS:
                raise UnsupportedError(f"the program has chosen {', '.join(sorted(others))}")
            if options.enable_profiling:
                raise UnsupportedError("the program profiles it there")
            self.recipe = Recipe(model, options, given_options)
            if self.is_background:
                background.put_off(background.AFTER_CREATING)
                self._submit()
            else:
                self._open(cached_only=False)
                self.is_serving = True
        except Exception as error:
            self._give_up(error)

    def serve(
        self,
        on_rlx: Callable[[Any], Result],
        on_ort: Callable[[], Result],
        read_feed: Callable[[], Feed],
    ) -> Result:
        failure = None
        engine, start = self.engine, time.perf_counter()
        if self.is_serving:
            try:
                result = on_rlx(engine)
            except NotCachedError:
                self.is_serving = False
            except Exception as error:
                failure = error
            else:
                self.tally.add(self.place, time.perf_counter() - start)
                return result
            start = time.perf_counter()
        # If the call is wrong, the program gets the exception that it knows.
        result = on_ort() if self.was_called else self._call_first(on_ort)
        self.tally.add(summary.ORT, time.perf_counter() - start)
        if failure:
            self._count_failure(failure)
        elif not self.is_serving and not self.is_settled:
            self._keep(read_feed)
            if self.preparing_in != os.getpid():
                self._submit()
        return result

    def _call_first(self, on_ort: Callable[[], Result]) -> Result:
        self.was_called = True
        background.put_off(background.DURING_FIRST_CALL)
        try:
            return on_ort()
        finally:
            background.put_off(background.AFTER_FIRST_CALL)

    def _submit(self) -> None:
        self.preparing_in, self.is_helped = os.getpid(), False
        background.submit(self)

    def _keep(self, read_feed: Callable[[], Feed]) -> None:
        if len(self.feeds) >= _MAX_FEEDS:
            return
        with contextlib.suppress(Exception):
            feed = read_feed()
            shapes = tuple((name, getattr(value, "shape", None)) for name, value in feed.items())
            if shapes not in self.feeds:
                self.feeds = self.feeds | {shapes: copy.deepcopy(feed)}

    def _count_failure(self, error: Exception) -> None:
        if not self.falls_back:
            raise error
        self.failures += 1
        if self.failures == 1:
            summary.note(f"{self.name} runs in ONNX Runtime where rlx fails: {error}")
        if self.failures >= _MAX_FAILURES or isinstance(error, UnsupportedError | InternalError):
            self._settle()

    def _settle(self) -> None:
        self.is_serving, self.is_settled, self.engine, self.feeds = False, True, None, {}

    def _give_up(self, error: Exception) -> None:
        if not self.falls_back:
            raise error
        if self.place == summary.RLX:
            summary.note(f"{self.name} runs in ONNX Runtime: {error}")
        self._settle()

    def _open_on_rlx(self, *, cached_only: bool) -> None:
        """If rlx cannot take the whole model, it is to be split."""
        try:
            self.engine = self.recipe.open_on_rlx(
                cached_only=cached_only, is_late=self.is_background
            )
        except NotCachedError:
            raise
        except Exception as error:
            is_partial = isinstance(error, UnsupportedError) and "unsupported part" in str(error)
            if not is_partial or not self.falls_back:
                raise
            self.place = summary.SPLIT
            summary.note(f"{self.name} runs in ONNX Runtime, but for what rlx can take: {error}")
        else:
            for notice in self.engine._notices():
                summary.note(f"{self.name}: {notice}")

    def _open(self, *, cached_only: bool) -> None:
        # Only the provider sees files that are in the program's memory.
        if self.recipe.has_called("add_external_initializers_from_files_in_memory"):
            self.place = summary.SPLIT
        if self.place == summary.RLX:
            self._open_on_rlx(cached_only=cached_only)
        if self.place == summary.SPLIT:
            if cached_only:
                raise NotCachedError
            self.engine = self.recipe.open_split()

    def _warm(self, *, cached_only: bool) -> None:
        if self.engine is None:
            self._open(cached_only=cached_only)
        if self.place != summary.RLX:
            return
        self.engine._set_cached_only(cached_only)
        try:
            for feed in self.feeds.values():
                # The program's own next call of this kind meets the error, and counts it.
                with contextlib.suppress(ValueError):
                    self.engine.run(None, feed)
        finally:
            self.engine._set_cached_only(True)

    def prepare(self) -> None:
        try:
            try:
                self._warm(cached_only=True)
            except NotCachedError:
                self._have_helper_compile()
                self._warm(cached_only=False)
            self.feeds, self.is_serving = {}, True
        except Exception as error:
            self._give_up(error)
        self.preparing_in = 0

    def _have_helper_compile(self) -> None:
        if not can_help(self.recipe):
            return
        try:
            helper = Helper([(self.recipe, list(self.feeds.values()))])
        except Exception:
            return
        self.is_helped = True
        if helper.has_crashed():
            raise InternalError("the process that compiled it has died")

    def leftover(self) -> Order | None:
        if self.is_helped or self.is_settled:
            return None
        # Looking at a small model takes no time, and the user learns if rlx cannot take it.
        if self.recipe.is_small:
            try:
                self._warm(cached_only=True)
                return None
            except NotCachedError:
                pass
            except Exception as error:
                self._give_up(error)
                return None
        return (self.recipe, list(self.feeds.values())) if can_help(self.recipe) else None
