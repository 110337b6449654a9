"""Makes speech, and streams it through Silero VAD."""

import subprocess
import tempfile
import wave
from pathlib import Path

import numpy as np

from model_zoo import VAD_CHUNK, VAD_CONTEXT, VAD_RATE, VAD_STATE, Array, Feed, Model
from runners import Session

SENTENCE = "The quick brown fox jumps over the lazy dog. Then it rests for a while."


def speak(scratch: Path) -> Array:
    """The sentence from espeak-ng, with a second of silence at each end."""
    path = scratch / "sentence.wav"
    subprocess.run(["espeak-ng", "-w", path, SENTENCE], check=True)
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 2**15
        places = np.arange(0, samples.size, file.getframerate() / VAD_RATE)
    return np.pad(np.interp(places, np.arange(samples.size), samples), VAD_RATE).astype(np.float32)


def write_speech(model: Model, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        np.save(model.speech_path(folder), speak(Path(scratch)))


def listen(session: Session, audio: Array) -> Array:
    """The probability of speech in each chunk. The model's state links them."""
    state: Array = np.zeros((2, 1, VAD_STATE), np.float32)
    probabilities = []
    for start in range(VAD_CONTEXT, audio.size - VAD_CHUNK, VAD_CHUNK):
        feed: Feed = {
            "input": audio[None, start - VAD_CONTEXT : start + VAD_CHUNK],
            "state": state,
            "sr": np.array(VAD_RATE, np.int64),
        }
        probability, state = session.run(None, feed)
        probabilities.append(probability.item())
    return np.array(probabilities)
