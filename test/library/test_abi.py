"""The C ABI, as version 1 lays it out. A change that these structures notice is a break."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p

import numpy as np
import pytest
from library_models import assert_close, cnn, parse, random, sizes_from_data

OK, ARGUMENT, GUARD, CPU, RESOURCES = range(5)
TYPES = {1: np.dtype(np.float32), 7: np.dtype(np.int64)}
Sizes = POINTER(c_int64)
Parallel = CFUNCTYPE(None, c_void_p, CFUNCTYPE(None, c_void_p, c_size_t), c_void_p, c_size_t)
Allocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t)
Release = CFUNCTYPE(None, c_void_p, c_void_p)


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Port = struct(
    name=c_char_p, type=c_int64, width=c_size_t, rank=c_size_t, shape=Sizes, names=POINTER(c_char_p)
)
Tensor = struct(type=c_int64, rank=c_size_t, shape=Sizes, data=c_void_p, bytes=c_size_t)
Buffer = struct(data=c_void_p, capacity=c_size_t)
Options = struct(
    size=c_size_t,
    threads=c_size_t,
    host=c_void_p,
    parallel=Parallel,
    allocate=Allocate,
    release=Release,
)
Model = struct(
    version=c_int64,
    input_count=c_size_t,
    inputs=POINTER(Port),
    output_count=c_size_t,
    outputs=POINTER(Port),
    create=CFUNCTYPE(c_int, *[c_void_p] * 3),
    destroy=CFUNCTYPE(None, c_void_p),
    plan=CFUNCTYPE(c_int, *[c_void_p] * 4),
    run=CFUNCTYPE(c_int, *[c_void_p] * 5),
)


def load(rlx, model):
    rlx.call("compile", model, "-o", "net.so")
    function = ctypes.CDLL(rlx.folder / "net.so").rlx_library
    function.restype = POINTER(Model)
    return function().contents


def tensor(array, **changes):
    number = next(number for number, dtype in TYPES.items() if dtype == array.dtype)
    shape = (c_int64 * array.ndim)(*array.shape)
    made = Tensor(number, array.ndim, shape, array.ctypes.data, array.nbytes)
    made.array = array
    for name, value in changes.items():
        setattr(made, name, value)
    return made


def array_of(output):
    data = ctypes.string_at(output.data, output.bytes)
    return np.frombuffer(data, TYPES[output.type]).reshape(output.shape[: output.rank])


class Session:
    def __init__(self, model, **options):
        self.model, self.handle = model, c_void_p()
        self.error = ctypes.create_string_buffer(1024)
        self.outputs = (Tensor * model.output_count)()
        self.options = Options(**{"size": ctypes.sizeof(Options)} | options)
        self.status = model.create(byref(self.options), byref(self.handle), self.error)

    def call(self, *inputs, buffers=None):
        given = (Tensor * len(inputs))(*inputs)
        return self.model.run(self.handle, given, buffers, self.outputs, self.error)

    def run(self, feed):
        assert self.call(*map(tensor, feed.values())) == OK, self.error.value
        return [array_of(output) for output in self.outputs]

    def close(self):
        self.model.destroy(self.handle)


class Memory:
    """A host's allocator, which gives out after `budget` calls."""

    def __init__(self, budget=1000):
        self.budget, self.live = budget, {}
        self.options = {"allocate": Allocate(self.allocate), "release": Release(self.release)}

    def allocate(self, _, size):
        self.budget -= 1
        if self.budget < 0:
            return None
        block = np.full(size + 64, 0xFF, np.uint8)
        address = block.ctypes.data + -block.ctypes.data % 64
        self.live[address] = block
        return address

    def release(self, _, address):
        del self.live[address]


CACHE = """(float[past, 2] old, float[length, 2] new, float[total] mask) => (float[all, 2] y)
  { y = Concat<axis = 0>(old, new) }"""


@pytest.fixture
def joining(rlx):
    model = parse(CACHE)
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "past + length"
    session = Session(load(rlx, model))
    yield session
    session.close()


def test_ports_and_plans_describe_the_tensors(joining):
    model, old = joining.model, joining.model.inputs[0]
    assert (model.version, model.input_count, model.output_count) == (1, 3, 1)
    assert (old.name, old.type, old.width, old.rank) == (b"old", 1, 4, 2)
    assert (old.shape[:2], old.names[:2]) == ([-1, 2], [b"past", b"2"])
    inputs = [tensor(x, data=None, bytes=0) for x in (random(3, 2), random(1, 2), random(4))]
    assert model.plan(joining.handle, (Tensor * 3)(*inputs), joining.outputs, None) == OK
    assert (joining.outputs[0].shape[:2], joining.outputs[0].bytes) == ([4, 2], 32)


def test_wrong_tensors_are_refused_and_the_session_lives_on(joining):
    old, new, mask = random(3, 2), tensor(random(1, 2)), tensor(random(4))
    for wrong, message in [
        (tensor(old, type=7), b"element type 1, but has 7"),
        (tensor(random(3, 5)), b'"old" should have shape [past, 2], but has [3, 5]'),
        (tensor(random(6)), b"but has [6]"),
        (tensor(random(2, 2)), b"[length + past], but has [4]; here past = 2, length = 1"),
        (tensor(old, shape=(c_int64 * 2)(-3, 2)), b"but has [-3, 2]"),
        (tensor(old, shape=(c_int64 * 2)(1 << 62, 2)), b"should have shape"),
        (tensor(old, shape=None), b"but has none"),
        (tensor(old, bytes=23), b"needs 24 bytes, but has 23"),
        (tensor(old, data=None), b"NULL or not aligned"),
    ]:
        assert joining.call(wrong, new, mask) == ARGUMENT
        assert message in joining.error.value
    y = np.zeros((4, 2), np.float32)
    for place, message in [
        (Buffer(y.ctypes.data, 31), b'output "y" needs 32 bytes'),
        (Buffer(old.ctypes.data, 32), b"overlaps"),
    ]:
        assert joining.call(tensor(old), new, mask, buffers=byref(place)) == ARGUMENT
        assert message in joining.error.value
    assert joining.call(tensor(old), new, mask, buffers=byref(Buffer(y.ctypes.data, 32))) == OK
    assert_close([y], [np.concatenate([old, new.array])])


@pytest.mark.parametrize("plans", [0, 1, 2])
def test_an_output_may_feed_the_next_run(joining, plans):
    model, parts = joining.model, [random(700 + step, 2) for step in range(5)]
    tensors = (Tensor * 3)(tensor(random(0, 2)))
    for part in parts:
        tensors[1:] = _alive = tensor(part), tensor(random(tensors[0].shape[0] + len(part)))
        for _ in range(plans):
            assert model.plan(joining.handle, tensors, joining.outputs, None) == OK
        assert model.run(joining.handle, tensors, None, tensors, None) == OK
    assert_close([array_of(tensors[0])], [np.concatenate(parts)])


def test_wrong_options_are_refused(joining):
    for options in ({"size": 0}, {"threads": 5000}, {"release": Release(print)}):
        session = Session(joining.model, **options)
        assert (session.status, session.handle.value) == (ARGUMENT, None)


def test_the_host_supplies_threads_and_memory(rlx):
    model, feed = cnn()
    feed["x"] = random(8, 3, 64, 36)
    memory, counts = Memory(), []
    with ThreadPoolExecutor(3) as pool:

        def parallel(_, work, job, count):
            counts.append(count)
            list(pool.map(lambda i: work(job, i), reversed(range(count))))

        session = Session(
            load(rlx, model), threads=3, parallel=Parallel(parallel), **memory.options
        )
        assert_close(session.run(feed), rlx.run(model, **feed))
        budget = memory.budget
        session.run(feed)
    assert max(counts) == 3
    assert memory.live
    assert memory.budget == budget
    session.close()
    assert not memory.live


CUBE = """(float[n] x) => (float[n, n] y) {
  one = Constant<value_ints = [1]>()
  two = Constant<value_ints = [1, 2]>()
  column = Unsqueeze(x, one)
  tower = Unsqueeze(x, two)
  square = Mul(column, x)
  cube = Mul(tower, square)
  soft = Softmax(cube)
  y = ReduceSum<keepdims = 0>(soft, one) }"""


def test_inputs_that_need_too_much_memory_are_refused(rlx):
    session = Session(load(rlx, parse(CUBE)))
    # The first cube is past the address space, and the second one's bytes are 0 in 64 bits.
    for size, reason in [(2**16, b"need"), (2**21, b"too large to address")]:
        assert session.call(tensor(np.zeros(size, np.float32))) == RESOURCES
        assert reason in session.error.value
        assert_close(session.run({"x": np.zeros(2, np.float32)}), [np.ones((2, 2), np.float32)])
    session.close()


def test_threads_may_fail_to_start(rlx):
    library, libc = load(rlx, parse(CUBE)), ctypes.CDLL(None)
    usual, huge = ((c_int64 * 16)() for _ in range(2))
    for attributes in (usual, huge):
        libc.pthread_getattr_default_np(attributes)
    libc.pthread_attr_setstacksize(huge, c_size_t(2**60))
    libc.pthread_setattr_default_np(huge)
    try:
        session = Session(library, threads=3)
    finally:
        libc.pthread_setattr_default_np(usual)
    assert (session.status, session.error.value) == (RESOURCES, b"3 threads could not be started")
    assert not session.handle


def test_each_allocation_may_fail(rlx):
    model, feed = sizes_from_data()
    library = load(rlx, model)
    for budget in range(100):
        memory = Memory(budget)
        session = Session(library, **memory.options)
        status = session.status or session.call(*map(tensor, feed.values()))
        if status == OK:
            break
        assert (status, session.error.value[:13]) == (RESOURCES, b"out of memory")
        session.close()
        assert not memory.live
    assert budget > 3
    assert_close(session.run(feed), rlx.run(model, **feed))
    session.close()


def test_a_cache_is_updated_in_place(rlx):
    model = parse("""(float[1, room, 4] past, float[1, n, 4] new, int64[1] at)
        => (float[1, room, 4] present, float[1, room, 4] before) {
      present = TensorScatter<axis = 1>(past, new, at)
      before = Sub(present, past) }""")
    model.opset_import[0].version = 24
    cache, new = random(1, 6, 4), random(1, 2, 4)
    inputs = [tensor(each) for each in (cache, new, np.array([3]))]
    place = (Buffer * 2)(Buffer(cache.ctypes.data, cache.nbytes))
    session = Session(load(rlx, model))
    assert session.call(*inputs, buffers=place) == ARGUMENT, "the old cache is read afterwards"
    assert_close([cache], [random(1, 6, 4)])
    session.close()

    model.graph.node[1].input[1] = "present"
    rlx.folder /= "other"
    rlx.folder.mkdir()
    session = Session(load(rlx, model))
    wanted = np.concatenate([cache[:, :3], new, cache[:, 5:]], 1)
    assert session.call(*inputs, buffers=place) == OK, session.error.value
    assert_close([cache], [wanted])
    session.close()
