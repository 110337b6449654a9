#include "test/api/Support.h"

#include <atomic>
#include <cstring>
#include <random>
#include <thread>

static std::atomic<int64_t> allocations;

// These stand in front of glibc's allocator, which operator new calls too.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);

void *malloc(size_t size) noexcept {
  return ++allocations, __libc_malloc(size);
}
void *calloc(size_t count, size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void *realloc(void *old, size_t size) noexcept {
  return ++allocations, __libc_realloc(old, size);
}
void *aligned_alloc(size_t alignment, size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
}
// NOLINTEND(readability-identifier-naming)

namespace rlx::test {
namespace {

using enum DType;
using testing::ElementsAre;
using testing::HasSubstr;
using Tensors = std::vector<Tensor>;

const Dim n = Dim::symbol("n");

/// Uses every bit, so that a sum in another order gives another result.
Tensor noise(std::vector<int64_t> shape) {
  Tensor tensor(F32, std::move(shape));
  std::mt19937 random(tensor.size());
  for (float &value : tensor.values<float>())
    value = std::uniform_real_distribution<float>(-1, 1)(random);
  return tensor;
}

Graph network() {
  Graph graph;
  Value x = graph.input("x", {F32, {n, 16, 30, 30}});
  graph.setLocation("features");
  x = relu(conv(x, graph.constant(noise({32, 16, 3, 3}))));
  graph.setLocation("head");
  x = reshape(avgPool2d(x, {2, 2}, {2, 2}), {n, 32 * 14 * 14});
  Value y = matmul(x, graph.constant(noise({32 * 14 * 14, 40})));
  graph.output("y", layerNorm(y, 1, 1e-5));
  graph.output("total", reduce(x, ReduceKind::Sum, {0, 1}));
  return graph;
}

Graph sum(const Shape &a, const Shape &b) {
  Graph graph;
  Value first = graph.input("a", {F32, a});
  graph.output("sum", first + graph.input("b", {F32, b}));
  return graph;
}

bool sameBits(const Tensors &a, const Tensors &b) {
  return std::ranges::equal(a, b, [](const Tensor &x, const Tensor &y) {
    return x.type() == y.type() &&
           std::memcmp(x.data(), y.data(), x.byteSize()) == 0;
  });
}

template <typename Action>
int64_t allocationsIn(Action action) {
  int64_t before = allocations;
  action();
  return allocations - before;
}

TEST(Executable, RepeatRunAllocatesNothing) {
  EXPECT_EQ(allocationsIn([] {
              void *volatile block = malloc(1);
              free(block);
            }),
            1);
  EXPECT_EQ(allocationsIn([] { operator delete(operator new(1)); }), 1);

  Executable model = compile(network(), {.threads = 2});
  Tensors inputs{noise({3, 16, 30, 30})}, expected = model.run(inputs);
  Tensors outputs{Tensor(F32, {3, 40}), Tensor(F32, {1, 1})};
  EXPECT_GT(allocationsIn([&] { model.run(inputs); }), 0);
  EXPECT_EQ(allocationsIn([&] { model.run(inputs, outputs); }), 0);
  EXPECT_TRUE(sameBits(outputs, expected));
}

TEST(Executable, ResultsDoNotDependOnTheThreadCount) {
  Executable serial = compile(network(), {.threads = 1});
  for (unsigned threads : {2, 5}) {
    Executable parallel = compile(network(), {.threads = threads});
    for (int64_t batch : {1, 7}) {
      Tensors inputs{noise({batch, 16, 30, 30})};
      EXPECT_TRUE(sameBits(parallel.run(inputs), serial.run(inputs)))
          << threads << " threads, batch " << batch;
    }
  }
}

TEST(Executable, ServesConcurrentCallsOfDifferentShapes) {
  Executable model = compile(network(), {.threads = 2});
  std::vector<std::pair<Tensors, Tensors>> calls;
  for (int64_t batch = 1; batch <= 4; ++batch) {
    Tensors inputs{noise({batch, 16, 30, 30})};
    calls.emplace_back(inputs, model.run(inputs));
  }
  std::vector<std::jthread> callers(calls.size());
  for (size_t i = 0; i < calls.size(); ++i)
    callers[i] = std::jthread([model, call = calls[i]] {
      for (int repeat = 0; repeat < 30; ++repeat)
        EXPECT_TRUE(sameBits(model.run(call.first), call.second));
    });
}

TEST(Executable, NamesAWrongInput) {
  Executable model = compile(sum({n, 2}, {n, 2}));
  Tensor good(F32, {3, 2});
  auto run = [&](const Tensors &inputs) {
    return [&model, inputs] { model.run(inputs); };
  };
  EXPECT_THAT(run({good}), failsWith("input \"b\" is missing"));
  EXPECT_THAT(run({{}, good}), failsWith("input \"a\" is missing"));
  EXPECT_THAT(run({good, good, good}), failsWith("2 input(s), but 3"));
  EXPECT_THAT(run({good, Tensor(I32, {3, 2})}),
              failsWith("\"b\" should be f32[n, 2], but is i32[3, 2]"));
  EXPECT_THAT(run({good, Tensor(F32, {3, 5})}), failsWith("is f32[3, 5]"));
  EXPECT_THAT(run({good, Tensor(F32, {3})}), failsWith("is f32[3]"));
  EXPECT_THAT(run({good, Tensor(F32, {4, 2})}),
              failsWith("\"n\" is 3 in input \"a\", but 4 in input \"b\""));
  EXPECT_THAT(model.outputShapes(Tensors{good, good}),
              ElementsAre(ElementsAre(3, 2)));
}

TEST(Executable, NamesAWrongOutput) {
  Executable model = compile(sum({n}, {n}));
  Tensors inputs{noise({3}), noise({3})};
  auto runInto = [&](const Tensors &outputs) {
    return [&, outputs] { model.run(inputs, outputs); };
  };
  EXPECT_THAT(runInto({}), failsWith("1 output(s), but 0"));
  EXPECT_THAT(runInto({Tensor()}), failsWith("but has none"));
  EXPECT_THAT(runInto({Tensor(F32, {4})}),
              failsWith("\"sum\" needs a tensor of f32[3], but has f32[4]"));
  EXPECT_THAT(runInto({Tensor(F64, {3})}), failsWith("but has f64[3]"));
  EXPECT_THAT(runInto({inputs[1]}), failsWith("overlaps an input"));
}

TEST(Executable, RefusesWrongOptions) {
  Graph graph = sum({n}, {n});
  EXPECT_THAT([&] { compile(graph, {.cpu = "abacus"}); },
              failsWith("unknown CPU \"abacus\""));
  EXPECT_THAT([&] { compile(graph, {.threads = 1 << 20}); },
              failsWith("above the limit"));
}

TEST(Executable, APinnedSymbolTakesNoOtherValue) {
  Executable model = compile(sum({n}, {n}), {.dims = {{"n", 3}}});
  EXPECT_EQ(model.outputs()[0].type.str(), "f32[3]");
  EXPECT_THAT([&] { model.run(Tensors(2, noise({4}))); },
              failsWith("should be f32[3], but is f32[4]"));
}

TEST(Executable, ASymbolStretchesOnlyFromOne) {
  for (unsigned level = 0; level <= 3; ++level) {
    Graph graph = sum({n, 2}, {3, 2});
    Executable model = compile(graph, {.level = level});
    for (int64_t rows : {3, 1, 3}) {
      Tensors inputs{noise({rows, 2}), noise({3, 2})};
      EXPECT_TRUE(sameBits(model.run(inputs), evaluate(graph, inputs)));
    }
    Tensors clash{noise({2, 2}), noise({3, 2})};
    EXPECT_THAT([&] { model.run(clash); }, failsWith("[2, 2] and [3, 2]"));
  }
}

TEST(Executable, EitherOfTwoSymbolsStretches) {
  Graph graph = sum({n}, {Dim::symbol("m")});
  Executable model = compile(graph);
  for (auto [a, b] :
       {std::pair(4, 4), {1, 5}, {5, 1}, {1, 1}, {0, 1}, {1, 0}}) {
    Tensors inputs{noise({a}), noise({b})};
    EXPECT_TRUE(sameBits(model.run(inputs), evaluate(graph, inputs)))
        << a << " and " << b;
  }
  Tensors clash{noise({2}), noise({3})};
  EXPECT_THAT([&] { model.run(clash); }, failsWith("do not broadcast"));
}

TEST(Executable, ADefaultHoldsUnlessItIsFed) {
  Graph graph;
  Value x = graph.input("x", TensorType{F32, {1}});
  Value w = graph.input("w", Tensor::from<float>({1}, {2}));
  graph.output("y", x + w * w);
  for (unsigned level = 0; level <= 3; ++level) {
    Executable model = compile(graph, {.level = level});
    auto run = [&](const Tensors &inputs) {
      return valuesOf<float>(model.run(inputs)[0]);
    };
    Tensor zero(F32, {1});
    EXPECT_THAT(run({zero}), ElementsAre(4));
    EXPECT_THAT(run({zero, Tensor::from<float>({1}, {3})}), ElementsAre(9));
    EXPECT_THAT(run({zero, {}}), ElementsAre(4));
  }
}

TEST(Executable, ProfilesEachKernel) {
  Executable model = compile(network(), {.winograd = false});
  Tensors inputs{noise({2, 16, 30, 30})};
  std::vector<KernelProfile> kernels = model.profile(inputs, 3);
  auto layer = std::ranges::max_element(kernels, {}, &KernelProfile::flops);
  ASSERT_NE(layer, kernels.end());
  EXPECT_EQ(layer->node, "features");
  EXPECT_THAT(layer->ops, HasSubstr("matmul"));
  EXPECT_EQ(layer->flops, 2 * (2 * 28 * 28) * (16 * 3 * 3) * 32);
  for (const KernelProfile &kernel : kernels) {
    EXPECT_GT(kernel.seconds, 0);
    EXPECT_GT(kernel.bytes, 0);
    EXPECT_TRUE(isStatic(kernel.result.shape));
  }
  EXPECT_THAT([&] { model.profile(inputs, 0); }, failsWith("at least one"));
}

} // namespace
} // namespace rlx::test
