import numpy as np
import onnx
import pytest
from onnx import TensorProto
from small_models import assert_same, model

WEIGHTS = np.arange(8192, dtype=np.float32)


def save(folder, location="w.bin", offset=4096):
    folder.mkdir(parents=True)
    graph = model("", "y = Neg(w)", w=WEIGHTS)
    tensor = graph.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="offset", value=str(offset))
    (folder / "m.onnx").write_bytes(graph.SerializeToString())
    (folder / "w.bin").write_bytes(bytes(offset) + WEIGHTS.tobytes())
    return folder / "m.onnx"


@pytest.mark.parametrize("offset", [0, 4096, 4099])
def test_loads_from_another_folder(engine, tmp_path, offset):
    assert_same(engine.run(save(tmp_path / "elsewhere", offset=offset))[0], -WEIGHTS)


def test_hugging_face_cache(rlx, tmp_path):
    save(tmp_path / "blobs")
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    for name in ("m.onnx", "w.bin"):
        (snapshot / name).symlink_to(f"../../blobs/{name}")
    assert "rlx.neg" in rlx.convert(snapshot / "m.onnx")


def test_hugging_face_cache_with_shared_blobs(rlx, tmp_path):
    save(tmp_path / "blobs/ab")
    (tmp_path / "blobs/cd").mkdir()
    (tmp_path / "blobs/ab/w.bin").rename(tmp_path / "blobs/cd/w.bin")
    snapshot = tmp_path / "models--one/snapshots/main"
    snapshot.mkdir(parents=True)
    (snapshot / "m.onnx").symlink_to("../../../blobs/ab/m.onnx")
    (snapshot / "w.bin").symlink_to("../../../blobs/cd/w.bin")
    assert "rlx.neg" in rlx.convert(snapshot / "m.onnx")


def test_a_length_of_zero_means_the_tensors_own(rlx, tmp_path):
    path = save(tmp_path / "model")
    graph = onnx.load(path, load_external_data=False)
    graph.graph.initializer[0].external_data.add(key="length", value="0")
    path.write_bytes(graph.SerializeToString())
    assert_same(rlx.run(path)[0], -WEIGHTS)


def test_short_or_missing_file(rlx, tmp_path):
    path = save(tmp_path / "model")
    path.with_name("w.bin").write_bytes(bytes(5000))
    assert "tensor 'w': it needs 32768 bytes at offset 4096 of 'w.bin'" in rlx.error(path)
    path.with_name("w.bin").unlink()
    assert "w.bin' is missing" in rlx.error(path)


@pytest.mark.parametrize("location", ["../other/w.bin", "{root}/other/w.bin", "link.bin"])
def test_location_outside_the_folder(rlx, tmp_path, location):
    save(tmp_path / "other")
    location = location.format(root=tmp_path)
    path = save(tmp_path / "model", location)
    path.with_name("link.bin").symlink_to("../other/w.bin")
    assert f"tensor 'w': its data file '{location}' is outside" in rlx.error(path)


def test_weights_of_more_than_two_gigabytes(rlx, tmp_path):
    graph = model("int64[2] i", "y = Gather(w, i)")
    count = 2**29 + 1000
    tensor = graph.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[count])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="w.bin")
    # The file is sparse, and takes no room on the disk.
    with (tmp_path / "w.bin").open("wb") as file:
        file.seek(4 * (count - 1))
        file.write(np.float32(7).tobytes())
    assert_same(*rlx.run(graph, i=np.array([count - 1, 0])), np.array([7, 0], np.float32))
