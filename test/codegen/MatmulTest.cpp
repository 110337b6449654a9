#include "test/codegen/Property.h"

#include <numeric>

namespace rlx::test {
namespace {

/// An operand that may be stored with its axes in another order.
Value operand(Property &p, TensorType type, bool mayBeConstant) {
  std::vector<int64_t> axes(type.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (p.oneIn(2)) {
    int64_t a = type.rank() - 2, b = p.between(0, type.rank() - 1);
    std::swap(axes[a], axes[b]);
    std::swap(type.shape[a], type.shape[b]);
  }
  return permute(mayBeConstant ? p.weights(type) : p.input(type), axes);
}

RLX_PROPERTY(Matmul, 64) {
  DType dtype = numberType();
  auto count = [&] { return oneIn(30) ? 0 : edge(); };
  bool fixedRhs = oneIn(2);
  Dim rows = oneIn(6) ? 1 : size(count());
  Dim inner = fixedRhs ? count() : size(count());
  Dim columns = fixedRhs ? count() : size(count());
  Shape lhs{rows, inner}, rhs{inner, columns};
  for (int axes = oneOf({0, 0, 1, 2}); axes > 0; --axes) {
    Dim batch = size(between(2, 3));
    lhs.insert(lhs.begin(), oneIn(4) ? 1 : batch);
    rhs.insert(rhs.begin(), oneIn(2) ? 1 : batch);
  }
  Value a = operand(*this, {dtype, lhs}, oneIn(6));
  Value y = matmul(a, operand(*this, {dtype, rhs}, fixedRhs));
  expect(epilogue(y, y.rank() - 1));
}

// In turn the right side, the sums and the left side outgrow the caches.
RLX_PROPERTY(LargeMatmul, 4) {
  constexpr int64_t sizes[][3] = {
      {13, 300, 1030}, {9, 5000, 70}, {1500, 200, 17}, {1, 700, 1001}};
  auto [rows, inner, columns] = sizes[GetParam()];
  options.threads = 2;
  Value a = input({DType::F32, {size(rows), inner}});
  expect(epilogue(matmul(a, weights({DType::F32, {inner, columns}})), 1));
}

RLX_PROPERTY(MatmulBetweenViews, 12) {
  Dim batch = size(2), length = size(edge(17));
  int64_t heads = between(2, 3), width = edge(17);
  Value x = input({DType::F32, {batch, length, heads * width}});
  auto project = [&](Value from) {
    return matmul(from, weights({DType::F32, {heads * width, heads * width}}));
  };
  auto split = [&](const std::vector<int64_t> &axes) {
    return permute(
        reshape(clamp(project(x), -2, 2), {batch, length, heads, width}), axes);
  };
  Value query = split({0, 2, 1, 3});
  Value scores = clamp(matmul(query, split({0, 2, 3, 1})), -1, 1);
  Value y = permute(matmul(scores, split({0, 2, 1, 3})), {0, 2, 1, 3});
  expect(project(reshape(y, x.shape())) + x);
}

RLX_PROPERTY(Strassen, 1) {
  options.level = 3;
  Value x = input({DType::F32, {2, 65, 386}});
  expect(
      epilogue(matmul(x, graph.constant(tensor({DType::F32, {386, 390}}))), 2));
}

} // namespace
} // namespace rlx::test
