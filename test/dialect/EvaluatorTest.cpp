#include "dialect/evaluator/Evaluator.h"
#include "dialect/Builder.h"
#include "dialect/Model.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/Format.h"

#include <gmock/gmock.h>

#include <cmath>

namespace rlx {
namespace {

using enum DType;
using enum Function;
using mlir::Value;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Sizes = std::vector<int64_t>;
using Values = std::vector<Scalar>;

/// Builds ops on constants, and shows their results as text.
class Evaluator : public testing::Test {
protected:
  Evaluator() { b.builder.setInsertionPointToEnd(module->getBody()); }

  Value tensor(DType dtype, const Sizes &shape, const Values &values) {
    Tensor result(dtype, shape);
    for (auto [position, value] : llvm::enumerate(values))
      result.set(position, value);
    return b.constant(result);
  }
  Value list(DType dtype, const Values &values) {
    return tensor(dtype, {std::ssize(values)}, values);
  }
  /// f32 elements 1, 2, 3...
  Value counting(const Sizes &shape) {
    auto values = llvm::seq_inclusive<int64_t>(1, llvm::product_of(shape));
    return tensor(F32, shape, Values(values.begin(), values.end()));
  }

  static Tensor run(Value value) {
    mlir::Operation *op = value.getDefiningOp();
    return evaluate(op, llvm::map_to_vector(op->getOperands(), run)).front();
  }
  /// Floats get four digits.
  static std::string text(const Tensor &tensor) {
    std::string result;
    llvm::raw_string_ostream stream(result);
    for (int64_t i = 0; i < tensor.size(); ++i) {
      Scalar value = tensor.get(i);
      stream << (i ? " " : "");
      if (!isFloat(tensor.dtype()))
        stream << value.str();
      else if (std::isnan(value.as<double>()))
        stream << "nan";
      else
        stream << llvm::format("%.4g", value.as<double>());
    }
    return result;
  }
  static std::string text(Value value) { return text(run(value)); }

  std::string unary(Function function, DType dtype, const Values &x) {
    return text(b.apply(function, list(dtype, x)));
  }
  std::string binary(Function function, DType dtype, const Values &x,
                     const Values &y) {
    return text(b.apply(function, {list(dtype, x), list(dtype, y)}));
  }
  std::string runText(const char *source, const std::vector<Tensor> &inputs) {
    auto model = mlir::parseSourceString<mlir::ModuleOp>(source, context.get());
    return model ? text(evaluate(*model, inputs).front()) : "does not parse";
  }

  std::unique_ptr<mlir::MLIRContext> context = makeContext();
  Builder b{mlir::OpBuilder(context.get()),
            mlir::UnknownLoc::get(context.get())};
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(b.location);
};

Window window(int64_t kernel, int64_t stride, int64_t padding,
              int64_t dilation = 1) {
  return {{kernel}, {stride}, {dilation}, {padding}, {padding}};
}

TEST_F(Evaluator, IntegersWrapAndNeverTrap) {
  EXPECT_EQ(binary(Add, I8, {127}, {1}), "-128");
  EXPECT_EQ(binary(Sub, U8, {0}, {1}), "255");
  EXPECT_EQ(unary(Abs, I8, {-128, -3}), "-128 3");
  EXPECT_EQ(binary(Div, I32, {-7, 7, INT32_MIN}, {2, 0, -1}),
            "-3 0 -2147483648");
  EXPECT_EQ(binary(Div, I64, {INT64_MIN, 9007199254740993}, {-1, 1}),
            "-9223372036854775808 9007199254740993");
  EXPECT_EQ(binary(Rem, I64, {-7, 7, 7, INT64_MIN}, {3, -3, 0, -1}),
            "2 -2 0 0");
  EXPECT_EQ(binary(Fmod, I64, {-7, 7, 7}, {3, -3, 0}), "-1 1 0");
  EXPECT_EQ(binary(Rem, U64, {7}, {UINT64_MAX}), "7");
  EXPECT_EQ(binary(Pow, I32, {3, 2, 1, -1, -1, 0}, {4, -1, -5, -5, -4, 0}),
            "81 0 1 -1 1 1");
}

TEST_F(Evaluator, Bits) {
  EXPECT_EQ(binary(LeftShift, I8, {1, 1, 1}, {7, 8, -1}), "-128 0 0");
  EXPECT_EQ(binary(RightShift, I8, {-8, -8, 8}, {1, 8, 8}), "-4 -1 0");
  EXPECT_EQ(binary(Xor, U8, {12}, {10}), "6");
  EXPECT_EQ(unary(Not, U8, {1}), "254");
  EXPECT_EQ(unary(Not, Bool, {true, false}), "false true");
}

TEST_F(Evaluator, Quantization) {
  Value x = list(F32, {1, 3, 5, -900, 900, NAN}), two = list(F32, {2});
  // Halves go to the even step before the zero point is added.
  EXPECT_EQ(text(b.makeAs<QuantizeOp>({U8, {}}, x, two, list(U8, {7}))),
            "7 9 9 0 255 0");
  EXPECT_EQ(text(b.makeAs<QuantizeOp>({I4, {}}, x, two, list(F32, {-1}))),
            "-1 1 1 -8 7 0");
  EXPECT_EQ(text(b.make<DequantizeOp>(list(U8, {0, 255}), two, list(U8, {7}))),
            "-14 496");
  EXPECT_EQ(text(b.make<DequantizeOp>(list(I8, {-128, 127}), list(I32, {1, 3}),
                                      list(I8, {127, -128}))),
            "-255 765");
}

TEST_F(Evaluator, Floats) {
  EXPECT_EQ(binary(Maximum, F32, {NAN, 1, -0.0, 1}, {1, NAN, 0.0, 2}),
            "nan nan -0 2");
  EXPECT_EQ(binary(Minimum, F32, {NAN, 1, 1}, {1, NAN, 2}), "nan nan 1");
  EXPECT_EQ(binary(Rem, F32, {-7, 7, -6}, {3, -3, 3}), "2 -2 0");
  EXPECT_EQ(binary(LowerEqual, F32, {NAN, 1}, {NAN, 1}), "false true");
  EXPECT_EQ(binary(Add, F16, {2048}, {1}), "2048");
  EXPECT_EQ(unary(Sign, F32, {NAN, -2, 0, 2}), "nan -1 0 1");
  EXPECT_EQ(unary(Round, F32, {0.5, 1.5, 2.5, -0.5}), "0 2 2 -0");
  EXPECT_EQ(unary(Recip, F32, {0.0, -0.0}), "inf -inf");
  EXPECT_EQ(unary(Gelu, F32, {1, -1}), "0.8413 -0.1587");
  EXPECT_EQ(unary(Sigmoid, F32, {-1000, 0, 1000}), "0 0.5 1");
}

TEST_F(Evaluator, Casts) {
  Value floats = list(F32, {-1.9, 300, -INFINITY, NAN, 0});
  EXPECT_EQ(text(b.cast(floats, I8)), "-1 127 -128 0 0");
  EXPECT_EQ(text(b.cast(floats, U8)), "0 255 0 0 0");
  EXPECT_EQ(text(b.cast(floats, Bool)), "true true true true false");
  EXPECT_EQ(text(b.cast(list(F32, {1e30}), I64)), "9223372036854775807");
  EXPECT_EQ(text(b.cast(list(I32, {256, -1}), U8)), "0 255");
  EXPECT_EQ(text(b.cast(list(I32, {256}), Bool)), "true");
  EXPECT_EQ(text(b.cast(list(I4, {-3}), F16)), "-3");
}

TEST_F(Evaluator, OperandsStretch) {
  EXPECT_EQ(text(b.apply(Mul, {counting({2, 1}), counting({1, 3})})),
            "1 2 3 2 4 6");
  Value x = counting({3});
  EXPECT_EQ(
      text(b.apply(MaskWhere, {x, b.apply(Greater, x, 1), list(F32, {9})})),
      "1 9 9");
}

TEST_F(Evaluator, MovesElements) {
  Value x = counting({2, 3});
  EXPECT_EQ(text(b.permute(x, {1, 0})), "1 4 2 5 3 6");
  EXPECT_EQ(text(b.slice(x, 1, 2, 2, -2)), "3 1 6 4");
  EXPECT_EQ(text(b.expand(counting({2, 1}), {2, 2})), "1 1 2 2");
  EXPECT_EQ(text(b.make<CatOp>(mlir::ValueRange{x, counting({2, 1})}, 1)),
            "1 2 3 1 4 5 6 2");
  EXPECT_EQ(text(b.make<SelectOp>(x, list(I32, {-1, 0, 3}), 1)), "3 1 0 6 4 0");
  EXPECT_EQ(text(b.make<GatherOp>(x, tensor(I64, {2, 1}, {2, -3}), 1)), "3 4");
}

TEST_F(Evaluator, Pads) {
  auto pad = [&](PadMode mode, int64_t before, int64_t after) {
    return text(b.make<PadOp>(counting({3}), Shape{before}, Shape{after}, mode,
                              Scalar(9)));
  };
  EXPECT_EQ(pad(PadMode::Constant, -1, 2), "2 3 9 9");
  EXPECT_EQ(pad(PadMode::Edge, 2, 1), "1 1 1 2 3 3");
  EXPECT_EQ(pad(PadMode::Reflect, 4, 1), "1 2 3 2 1 2 3 2");
  EXPECT_EQ(pad(PadMode::Wrap, 4, 1), "3 1 2 3 1 2 3 1");
}

TEST_F(Evaluator, Reductions) {
  using enum ReduceKind;
  auto reduce = [&](Value x, ReduceKind kind, const Sizes &axes) {
    return text(b.make<ReduceOp>(x, kind, axes));
  };
  EXPECT_EQ(reduce(counting({2, 2, 2}), Sum, {0, 2}), "14 22");
  EXPECT_EQ(reduce(counting({2, 3}), Prod, {1}), "6 120");
  EXPECT_EQ(reduce(list(F32, {1e8, 1, -1e8}), Sum, {0}), "1");
  EXPECT_EQ(reduce(list(I8, {100, 100}), Mean, {0}), "-28");
  EXPECT_EQ(reduce(list(F32, {1, NAN, 2}), Max, {0}), "nan");
  EXPECT_EQ(reduce(list(F32, {}), Max, {0}), "-inf");
  EXPECT_EQ(reduce(list(I8, {}), Min, {0}), "127");
}

TEST_F(Evaluator, Normalizations) {
  Value x = tensor(F32, {2, 2}, {1000, 3, 1000, 4});
  EXPECT_EQ(text(b.make<SoftmaxOp>(x, 0)), "0.5 0.2689 0.5 0.7311");
  EXPECT_EQ(text(b.make<LayerNormOp>(x, 0, Scalar(0.75))), "0 -0.5 0 0.5");
  EXPECT_EQ(text(b.make<RmsNormOp>(list(F32, {3, 4}), 0, Scalar(12.5))),
            "0.6 0.8");
}

TEST_F(Evaluator, Matmuls) {
  Value lhs = counting({2, 1, 2}), rhs = counting({1, 2, 3});
  Value panels = b.make<PackOp>(rhs, 2);
  EXPECT_EQ(text(b.make<MatmulOp>(lhs, rhs)), "9 12 15 19 26 33");
  EXPECT_EQ(text(panels), "1 2 4 5 3 0 6 0");
  EXPECT_EQ(text(b.makeAs<PackedMatmulOp>({F32, {2, 1, 3}}, lhs, panels)),
            "9 12 15 19 26 33");
}

TEST_F(Evaluator, Attention) {
  Value x = counting({2, 1});
  Value bias = tensor(F32, {2, 2}, {0, 0, -INFINITY, -INFINITY});
  auto attend = [&](Value mask, bool zeroNan) {
    return text(b.make<AttentionOp>(x, x, x, mask, Scalar(0.5), zeroNan));
  };
  EXPECT_EQ(attend({}, false), "1.622 1.731");
  EXPECT_EQ(attend(bias, false), "1.622 nan");
  EXPECT_EQ(attend(bias, true), "1.622 0");
}

TEST_F(Evaluator, Convs) {
  Value x = counting({1, 2, 3}), lastX = b.permute(x, {0, 2, 1});
  Value dense = counting({1, 2, 2}), grouped = counting({2, 1, 2});
  EXPECT_EQ(text(b.make<ConvOp>(x, dense, window(2, 2, 1), 1, false)), "18 47");
  EXPECT_EQ(text(b.make<ConvOp>(x, grouped, window(2, 1, 0), 2, false)),
            "5 8 32 39");
  EXPECT_EQ(text(b.make<ConvOp>(lastX, grouped, window(2, 1, 0), 2, true)),
            "5 32 8 39");
  Value panels = b.make<PackOp>(tensor(F32, {2, 2}, {1, 3, 2, 4}), 1);
  EXPECT_EQ(text(b.make<DepthwiseConvOp>(lastX, panels, window(2, 1, 0))),
            "5 32 8 39");
  EXPECT_EQ(text(b.make<Im2colOp>(x, window(2, 2, 1), false)),
            "0 1 0 4 2 3 5 6");
  EXPECT_EQ(text(b.make<Im2colOp>(lastX, window(2, 2, 1), true)),
            "0 0 1 4 2 5 3 6");
}

TEST_F(Evaluator, Pools) {
  using enum PoolKind;
  auto pool = [&](const Values &x, PoolKind kind, const Window &window,
                  bool countIncludePad = false) {
    return text(b.make<PoolOp>(tensor(F32, {1, 1, std::ssize(x)}, x), kind,
                               window,
                               /*ceil_mode=*/true, countIncludePad, false));
  };
  EXPECT_EQ(pool({1, 2, 3, 4, 5}, Max, window(2, 2, 1)), "1 3 5");
  EXPECT_EQ(pool({1, 2, 3, 4, 5}, Mean, window(2, 2, 1)), "1 2.5 4.5");
  EXPECT_EQ(pool(Values(9, 1), Mean, window(7, 3, 3), true),
            "0.5714 1 0.8571 0.5");
  EXPECT_EQ(pool({1, 9, 2}, Max, window(2, 1, 1, 2)), "9 2 9");
  EXPECT_EQ(pool({NAN, 1}, Max, window(2, 1, 0)), "nan");
  EXPECT_EQ(pool({1}, Max, window(2, 1, 1, 2)), "-inf");
}

TEST_F(Evaluator, BindsSymbolsAndDefaults) {
  const char *source = R"(
    !v = tensor<?xi64, #rlx.dims<n>>
    func.func @main(%x: !v {rlx.name = "x"}, %y: !v {rlx.name = "y"},
                    %w: tensor<1xi64> {rlx.default = dense<10> : tensor<1xi64>}) -> !v {
      rlx.guard <at_least> <n, 2> "too short" in <n> and <2>
      %0 = rlx.kernel %x, %w : (!v, tensor<1xi64>) -> !v {
      ^body(%a: !v, %b: tensor<1xi64>):
        %1 = rlx.mul %a, %b : (!v, tensor<1xi64>) -> !v
        rlx.yield %1 : !v
      }
      %2 = rlx.arange : !v
      %3 = rlx.dims <100 * n> : tensor<1xi64>
      %4 = rlx.add %0, %2 : (!v, !v) -> !v
      %5 = rlx.add %4, %3 : (!v, tensor<1xi64>) -> !v
      return %5 : !v
    })";
  Tensor one = Tensor::from<int64_t>({1}, {3});
  Tensor two = Tensor::from<int64_t>({2}, {1, 2});
  EXPECT_EQ(runText(source, {two, two}), "210 221");
  EXPECT_EQ(runText(source, {two, two, one}), "203 207");
  auto expectError = [&](const std::vector<Tensor> &inputs,
                         const char *message) {
    EXPECT_THAT([&] { runText(source, inputs); },
                ThrowsMessage<Error>(HasSubstr(message)));
  };
  expectError({two, one}, "'n' is 2 in input 'x', but 1 in input 'y'");
  expectError({two}, "input 'y' is missing");
  expectError({two, Tensor(F32, {2})},
              "input 'y' must be i64[n], but is f32[2]");
  expectError({one, one}, "too short: [1] and [2]");
}

TEST_F(Evaluator, ChecksWhatOnlySymbolsSettle) {
  const char *source = R"(
    !v = tensor<?xi32, #rlx.dims<n>>
    func.func @main(%x: !v) -> tensor<3xi32> {
      %0 = rlx.expand %x : (!v) -> tensor<3xi32> loc("stretch")
      return %0 : tensor<3xi32>
    })";
  EXPECT_EQ(runText(source, {Tensor::from<int>({1}, {7})}), "7 7 7");
  EXPECT_EQ(runText(source, {Tensor::from<int>({3}, {1, 2, 3})}), "1 2 3");
  EXPECT_THAT([&] { runText(source, {Tensor(I32, {2})}); },
              ThrowsMessage<Error>(testing::AllOf(HasSubstr("stretch"),
                                                  HasSubstr("[2] and [3]"))));
}

} // namespace
} // namespace rlx
