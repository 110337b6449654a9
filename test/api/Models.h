// Graphs and tensors for the tests of an Executable.

#ifndef RLX_TEST_API_MODELS_H
#define RLX_TEST_API_MODELS_H

#include "builder/Control.h"
#include "test/api/Support.h"

#include <cstring>
#include <random>

namespace rlx::test {

using Tensors = std::vector<Tensor>;

/// Uses every bit, so that a sum in another order gives another result.
inline Tensor noise(std::vector<int64_t> shape) {
  Tensor tensor(DType::F32, std::move(shape));
  std::mt19937 random(tensor.size());
  for (float &value : tensor.values<float>())
    value = std::uniform_real_distribution<float>(-1, 1)(random);
  return tensor;
}

inline bool sameBits(const Tensors &a, const Tensors &b) {
  return std::ranges::equal(a, b, [](const Tensor &x, const Tensor &y) {
    return x.type() == y.type() &&
           std::memcmp(x.data(), y.data(), x.byteSize()) == 0;
  });
}

inline Graph network() {
  Graph graph;
  Dim n = Dim::symbol("n");
  Value x = graph.input("x", {DType::F32, {n, 16, 30, 30}});
  graph.setLocation("features");
  x = relu(conv(x, graph.constant(noise({32, 16, 3, 3}))));
  graph.setLocation("head");
  x = reshape(avgPool2d(x, {2, 2}, {2, 2}), {n, 32 * 14 * 14});
  Value y = matmul(x, graph.constant(noise({32 * 14 * 14, 40})));
  graph.output("y", layerNorm(y, 1, 1e-5));
  graph.output("total", reduce(x, ReduceKind::Sum, {0, 1}));
  return graph;
}

/// Has two broadcasts that take variants, a size from data, a branch and a
/// loop.
inline Graph irregular() {
  using enum DType;
  Graph graph;
  Value x = graph.input("x", {F32, {Dim::symbol("n"), 64}});
  Value y = graph.input("y", {F32, {Dim::symbol("m"), 64}});
  Value count = graph.input("count", TensorType{I64, {1}});
  Dim size = bindSizes(count)[0];
  graph.output("sum", matmul(x, graph.constant(noise({64, 64}))) + y);
  graph.output("numbers", graph.arange(size));
  Value start = ifElse(
      cast(count, Bool), [&] { return Values{x * 2}; },
      [&] { return Values{x + 1}; })[0];
  graph.output("steps", loop(graph, min(size, 2000), {start},
                             [](Value, const Values &old) {
                               return Trip{{old[0] * 0.5}, {old[0]}};
                             })[1]);
  return graph;
}

inline Tensors irregularInputs(int64_t n, int64_t m, int64_t count) {
  return {noise({n, 64}), noise({m, 64}), Tensor::from<int64_t>({1}, {count})};
}

/// Each set of its `count` defaults that a call feeds takes a variant.
inline Graph defaults(int count) {
  Graph graph;
  Value sum = graph.full({DType::F32, {1}}, 0);
  for (int i = 0; i < count; ++i)
    sum = sum + graph.input(std::to_string(i), Tensor(DType::F32, {1}));
  graph.output("sum", sum);
  return graph;
}

/// Feeds those whose bits are set, so that they add up to `bits`.
inline Tensors feeding(unsigned bits) {
  Tensors inputs;
  for (unsigned bit = 1; bit <= bits; bit *= 2)
    inputs.push_back(bits & bit ? Tensor::from<float>({1}, {float(bit)})
                                : Tensor());
  return inputs;
}

} // namespace rlx::test

#endif // RLX_TEST_API_MODELS_H
