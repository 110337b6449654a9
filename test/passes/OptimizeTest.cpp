#include "dialect/Builder.h"
#include "dialect/Model.h"
#include "dialect/evaluator/Evaluator.h"
#include "passes/Passes.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace rlx {
namespace {

using enum Function;
using mlir::Value;

/// A model of random ops on matrices, rich in what the passes look for.
class RandomModel {
public:
  RandomModel(mlir::MLIRContext *context, unsigned seed)
      : random(seed),
        b(mlir::OpBuilder(context), mlir::UnknownLoc::get(context)),
        module(mlir::ModuleOp::create(b.location)), input(tensor({2, 3})) {
    b.builder.setInsertionPointToEnd(module->getBody());
    mlir::Type type = toMlir(context, input.type());
    auto function = mlir::func::FuncOp::create(
        b.builder, b.location, "main", b.builder.getFunctionType(type, {}));
    b.builder.setInsertionPointToEnd(function.addEntryBlock());
    values = {function.getArgument(0), b.constant(tensor({3, 2}))};
    while (values.size() < 16)
      values.push_back(op(values[values.size() - 1 - below(2)]));
    auto outputs = mlir::func::ReturnOp::create(
        b.builder, b.location, llvm::ArrayRef(values).take_back(3));
    function.setType(
        b.builder.getFunctionType(type, outputs.getOperandTypes()));
  }

  mlir::ModuleOp get() { return *module; }
  std::vector<Tensor> run() { return evaluate(*module, input); }

private:
  int64_t below(int64_t end) { return static_cast<int64_t>(random() % end); }
  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  Scalar number() {
    return oneOf<double>({0.0, -0.0, 1, 1, -1, 2, 0.5, INFINITY, NAN});
  }
  Tensor tensor(std::vector<int64_t> shape) {
    Tensor result(DType::F32, std::move(shape));
    for (int64_t i = 0; i < result.size(); ++i)
      result.set(i, number());
    return result;
  }

  Value op(Value x) {
    Shape shape = shapeOf(x);
    int64_t axis = below(2), size = shape[axis].value();
    switch (below(7)) {
    case 0:
      return b.make<PermuteOp>(x, std::vector{axis, 1 - axis});
    case 1:
      return b.makeAs<ReshapeOp>({DType::F32, {shape[1], shape[0]}}, x);
    case 2: {
      int64_t count = 1 + below(size), start = below(size - count + 1);
      return below(2) ? b.slice(x, axis, start, count)
                      : b.slice(x, axis, start + count - 1, count, -1);
    }
    case 3: {
      std::vector<Value> parts(1 + below(3), x);
      b.apply(Neg, x); // Dead.
      return size > 8 ? x : b.make<CatOp>(parts, axis);
    }
    default:
      return binary(x);
    }
  }

  Value binary(Value x) {
    Shape shape = shapeOf(x);
    Value other = b.constant(tensor({1, below(2) ? 1 : shape[1].value()}));
    if (below(2))
      other = b.expand(other, shape);
    if (below(2))
      std::swap(x, other);
    return b.apply(oneOf({Add, Sub, Mul, Div, Maximum, Minimum}), {x, other});
  }

  std::mt19937 random;
  Builder b;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Tensor input;
  std::vector<Value> values;
};

/// Tells -0.0 from 0.0, but not one NaN from another.
std::vector<std::string> exactly(const std::vector<Tensor> &tensors) {
  std::vector<std::string> words;
  for (const Tensor &tensor : tensors) {
    words.push_back(tensor.type().str());
    for (float value : tensor.values<float>())
      words.push_back(std::isnan(value) ? "nan" : Scalar(value).str());
  }
  return words;
}

TEST(Optimize, KeepsEachBitOfRandomModels) {
  auto context = makeContext();
  for (unsigned seed = 0; seed < 600; ++seed) {
    RandomModel model(context.get(), seed);
    std::vector<std::string> expected = exactly(model.run());
    mlir::PassManager manager(context.get());
    addPortablePasses(manager, {.foldConstants = seed % 2 == 0,
                                .eliminateDeadCode = seed % 3 == 0});
    ASSERT_TRUE(succeeded(manager.run(model.get()))) << "seed " << seed;
    ASSERT_EQ(exactly(model.run()), expected) << "seed " << seed;
  }
}

} // namespace
} // namespace rlx
