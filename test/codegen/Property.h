// Seeded tests of generated code against the evaluator. The seed ends each
// test's name, so --gtest_filter='*Conv.*/7' repeats one.

#ifndef RLX_TEST_CODEGEN_PROPERTY_H
#define RLX_TEST_CODEGEN_PROPERTY_H

#include "rlx/rlx.h"
#include "test/Guarded.h"

#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>
#include <random>

namespace rlx::test {

/// All zero asks for the same bits, though any NaN matches any other.
struct Tolerance {
  double relative = 0, absolute = 0;
};

/// A few roundings of `dtype`.
inline double roundingOf(DType dtype) {
  return dtype == DType::F64    ? 1e-12
         : dtype == DType::F16  ? 2e-3
         : dtype == DType::BF16 ? 2e-2
                                : 1e-5;
}

/// The CPU, unless RLX_TEST_DEVICE names another.
inline std::string testedDevice() {
  const char *name = std::getenv("RLX_TEST_DEVICE");
  return name ? name : "cpu";
}

/// A test builds `graph` and names values with `expect`. The graph is then
/// compiled once, and run at each of a few values of its symbols.
class Property : public testing::TestWithParam<int> {
public:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// A count around the edges of vectors and tiles.
  int64_t edge(int64_t most = 65) {
    int64_t count =
        oneOf({1, 2, 3, 7, 8, 9, 15, 16, 17, 23, 24, 25, 33, 64, 65});
    return count <= most ? count : edge(most);
  }

  /// `usual`, or for some seeds a symbol that also takes sizes down to `least`.
  Dim size(int64_t usual, int64_t least = 0) {
    if (!symbolic || oneIn(3))
      return usual;
    std::string name = "s" + std::to_string(runs[0].size());
    runs[0][name] = usual;
    runs[1][name] = between(least, usual + 2);
    runs[2][name] = std::max<int64_t>(least, 1);
    runs[3][name] = oneIn(2) ? least : usual;
    return Dim::symbol(name);
  }

  /// Mostly f32.
  DType floatType() {
    using enum DType;
    return oneIn(4) ? oneOf({F64, F16, BF16}) : F32;
  }
  DType numberType() {
    using enum DType;
    return oneIn(6) ? oneOf({I64, I32, I16, I8, U32, U8}) : floatType();
  }

  /// Small and with few bits, so that the order of a sum hardly matters.
  Scalar number(DType dtype) {
    if (isFloat(dtype))
      return static_cast<double>(between(-8, 8)) / 4;
    return between(kindOf(dtype) == ScalarKind::Int ? -4 : 0,
                   dtype == DType::Bool ? 1 : 4);
  }

  using Source = std::function<Scalar(DType)>;

  /// Numbers, of which one in `count` is `special`.
  Source sprinkled(Scalar special, int64_t count) {
    return [=, this](DType dtype) {
      return isFloat(dtype) && oneIn(count) ? special : number(dtype);
    };
  }

  Tensor tensor(const TensorType &type, const Source &source = {}) {
    Tensor result(type.dtype, staticSizes(type.shape));
    for (int64_t i = 0; i < result.size(); ++i)
      result.set(i, source ? source(type.dtype) : number(type.dtype));
    return result;
  }

  Value input(const TensorType &type, Source source = {}) {
    size_t index = sources.size();
    sources[index] = std::move(source);
    return graph.input("x" + std::to_string(index), type);
  }

  /// Mostly a constant, where the shape allows it.
  Value weights(const TensorType &type) {
    return isStatic(type.shape) && !oneIn(4) ? graph.constant(tensor(type))
                                             : input(type);
  }

  /// Some of what follows a layer: a bias, a residual and an activation.
  Value epilogue(Value y, int64_t channelAxis) {
    Shape perChannel(y.rank(), 1);
    perChannel[channelAxis] = y.dim(channelAxis);
    if (oneIn(2))
      y = y + weights({y.dtype(), perChannel});
    if (oneIn(3))
      y = y + input(y.type());
    if (oneIn(6) && isFloat(y.dtype()))
      return y * apply(Function::Sigmoid, y);
    return oneIn(2) ? y : oneIn(2) ? relu(y) : clamp(y, 0, 6);
  }

  void expect(Value value, Tolerance tolerance) {
    tolerances[graph.outputs().size()] = tolerance;
    std::string producer = "input";
    for (const Op &op : graph.ops())
      if (op.results.front() == value)
        producer = op.name;
    graph.output(std::to_string(graph.outputs().size()) + ":" + producer,
                 value);
  }
  void expect(Value value) { expect(value, usualTolerance(value.dtype())); }

protected:
  void TearDown() override {
    if (HasFailure())
      return;
    ASSERT_FALSE(graph.outputs().empty());
    EXPECT_NO_THROW(compare());
    if (HasFailure())
      ADD_FAILURE() << "seed " << GetParam() << ": -O" << options.level
                    << " --threads " << options.threads << " --cpu '"
                    << options.cpu << "'\n"
                    << graph.str().substr(0, 6000);
  }

  std::mt19937_64 random{static_cast<uint64_t>(GetParam())};
  Graph graph;
  bool symbolic = oneIn(3);
  CompileOptions options{.level = oneOf({0U, 1U, 2U, 2U, 3U}),
                         .winograd = false,
                         .cpu = std::array{"", "skylake-avx512", "x86-64",
                                           "znver3"}[GetParam() % 4],
                         .threads = oneOf({1U, 2U, 3U}),
                         .device = testedDevice()};
  /// The values of the symbols in each run.
  std::array<std::map<std::string, Dim>, 4> runs;
  /// By position of the input, and of the output.
  std::map<size_t, Source> sources;
  std::map<size_t, Tolerance> tolerances;

private:
  static Tolerance usualTolerance(DType dtype) {
    return {roundingOf(dtype), roundingOf(dtype)};
  }

  static bool matches(Scalar found, Scalar wanted, Tolerance tolerance) {
    if (found == wanted || wanted.kind() != ScalarKind::Float)
      return found == wanted;
    auto a = found.as<double>(), b = wanted.as<double>();
    if (!std::isfinite(b))
      return std::isnan(a) && std::isnan(b);
    return std::abs(a - b) <
           tolerance.absolute + tolerance.relative * std::abs(b);
  }

  /// Vulkan lets a device take such a number for zero.
  static bool isDenormal(const Tensor &tensor, int64_t position) {
    double size = std::abs(tensor.get(position).as<double>());
    return size > 0 &&
           size < (tensor.dtype() == DType::F64 ? DBL_MIN : FLT_MIN);
  }

  void compare() {
    Executable executable = compile(graph, options);
    for (const auto &values : std::span(runs).first(runs[0].empty() ? 1 : 4)) {
      std::vector<Tensor> inputs;
      std::string types;
      for (Port port : graph.inputs()) {
        for (Dim &size : port.type.shape)
          size = size.substitute(values);
        inputs.push_back(tensor(port.type, sources[inputs.size()]));
        types += " " + port.type.str();
      }
      SCOPED_TRACE("inputs" + types);
      std::vector<Tensor> wanted = evaluate(graph, inputs);
      for (Flush side : {Flush::End, Flush::Start}) {
        std::vector<Tensor> found =
            runGuarded(executable, inputs, wanted, side);
        for (size_t i = 0; i < wanted.size(); ++i)
          compareOutput(i, found[i], wanted[i], inputs);
      }
    }
  }

  void compareOutput(size_t index, const Tensor &found, const Tensor &wanted,
                     const std::vector<Tensor> &inputs) {
    Tolerance tolerance = tolerances.contains(index)
                              ? tolerances[index]
                              : usualTolerance(wanted.dtype());
    for (int64_t i = 0; i < wanted.size(); ++i) {
      if (matches(found.get(i), wanted.get(i), tolerance))
        continue;
      if (options.device != "cpu" &&
          (isDenormal(wanted, i) || std::ranges::any_of(inputs, [&](auto &x) {
             return x.shape() == wanted.shape() && isDenormal(x, i);
           })))
        continue;
      std::string operands;
      for (const Tensor &input : inputs)
        if (input.shape() == wanted.shape())
          operands += " " + input.get(i).str();
      FAIL() << "output " << graph.outputs()[index].name << " "
             << wanted.type().str() << " has " << found.get(i).str() << " for "
             << wanted.get(i).str() << " at " << i
             << "; inputs there:" << operands;
    }
  }
};

} // namespace rlx::test

/// Defines a test that runs with each of the first `seeds` seeds.
#define RLX_PROPERTY(Name, seeds)                                              \
  RLX_PROPERTY_OF(rlx::test::Property, Name, seeds)

/// The same, with a class that derives from Property.
#define RLX_PROPERTY_OF(Base, Name, seeds)                                     \
  struct Name : Base {}; /* NOLINT(*-macro-parentheses) */                     \
  INSTANTIATE_TEST_SUITE_P(, Name, testing::Range(0, seeds));                  \
  TEST_P(Name, MatchesTheEvaluator)

#endif // RLX_TEST_CODEGEN_PROPERTY_H
