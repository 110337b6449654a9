import json

import numpy as np
import onnxruntime
import pytest
from skeletons import complete

import rlx
from check_language_models import OrtContext
from rlx._decoder import Decoder
from rlx._generate import _sample, _Text


@pytest.fixture(scope="module", params=["llama_fp32", "optimum_llama"])
def folder(request, tmp_path_factory):
    return complete(request.param, tmp_path_factory.mktemp("models"))


def bytes_of(text):
    return [3 + byte for byte in text.encode()]


def greedy(folder, prompt, count):
    context = OrtContext(onnxruntime.InferenceSession(folder / "model.onnx"), Decoder(folder), 99)
    tokens = [prompt]
    for _ in range(count):
        tokens.append([int(context.step(np.array(tokens[-1:]))[0, -1].argmax())])
    return [token for (token,) in tokens[1:]]


def text_of(folder, prompt, tokens):
    return "".join(_Text(folder).stream(prompt, iter(tokens)))


def test_greedy_text_follows_the_chat_template(folder):
    prompt = [1, *bytes_of("user:hé"), 2, 1, *bytes_of("bot:")]
    wanted = text_of(folder, prompt, greedy(folder, prompt, 12))
    assert len(wanted) > 8
    for given in ("hé", [{"role": "user", "content": "hé"}]):
        assert "".join(rlx.generate(folder, given, max_new_tokens=12)) == wanted


def test_a_stop_token_ends_it(tmp_path):
    folder, prompt = complete("llama_fp32", tmp_path), bytes_of("once")
    tokens = greedy(folder, prompt, 6)
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [tokens[-1]]}))
    wanted = text_of(folder, prompt, tokens[: tokens.index(tokens[-1])])
    assert "".join(rlx.generate(folder, "once", chat=False)) == wanted != ""


def test_a_character_of_several_tokens_comes_whole(folder):
    pieces = _Text(folder).stream(bytes_of("aé"), iter(bytes_of("b€c")))
    assert list(pieces) == ["b", "€", "c"]


def test_a_seed_repeats_the_draws(folder):
    def drawn(seed):
        return "".join(rlx.generate(folder, "a", max_new_tokens=9, temperature=1, seed=seed))

    assert drawn(1) == drawn(1) != drawn(2)


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "shares"),
    [
        (1, 0, 1, [0.1, 0.6, 0.3]),
        (0.5, 0, 1, [1 / 46, 36 / 46, 9 / 46]),
        (1, 2, 1, [0, 2 / 3, 1 / 3]),
        (1, 0, 0.5, [0, 1, 0]),
        (1, 0, 0.7, [0, 2 / 3, 1 / 3]),
    ],
)
def test_draws_have_the_right_shares(temperature, top_k, top_p, shares):
    random, logits = np.random.default_rng(0), np.log([0.1, 0.6, 0.3])
    draws = [_sample(logits, temperature, top_k, top_p, random) for _ in range(3000)]
    np.testing.assert_allclose(np.bincount(draws, minlength=3) / 3000, shares, atol=0.03)


def test_bad_requests(folder, tmp_path):
    for arguments, message in [
        ({"folder": tmp_path / "none"}, "is not a folder"),
        ({"folder": tmp_path}, "has no model.onnx"),
        ({"prompt": "a" * 300}, "the model takes 1 to 256"),
        ({"top_p": 0}, "top_p"),
        ({"kv_cache": "i8"}, "kv_cache"),
    ]:
        with pytest.raises(rlx.InvalidError, match=message):
            rlx.generate(**{"folder": folder, "prompt": "a"} | arguments)
