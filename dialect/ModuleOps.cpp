#include "dialect/ShapeRules.h"
#include "dialect/WinogradForm.h"
#include "dialect/WordForm.h"

namespace rlx {
namespace {

/// Keeps index arithmetic over a window far from overflow.
constexpr int64_t maxWindowField = INT32_MAX;

/// The parts of a window op's input, and where the window can stand on it.
struct Sliding {
  Sliding(mlir::Value input, const Window &window, bool channelsLast,
          Conditions &conditions, bool ceilMode = false)
      : channelsLast(channelsLast) {
    Shape shape = shapeOf(input);
    checkRank(shape, 3);
    size_t rank = shape.size() - 2;
    checkLength(window.kernel.size(), rank, "kernel sizes");
    checkLength(window.strides.size(), rank, "strides");
    checkLength(window.dilations.size(), rank, "dilations");
    checkLength(window.padBefore.size(), rank, "paddings before");
    checkLength(window.padAfter.size(), rank, "paddings after");
    for (int64_t field : llvm::concat<const int64_t>(
             window.kernel, window.strides, window.dilations))
      if (field < 1 || field > maxWindowField)
        invalid("kernel sizes, strides and dilations must be from 1 to {0}, "
                "found {1}",
                maxWindowField, field);
    batch = shape[0];
    channels = channelsLast ? shape.back() : shape[1];
    Shape padded, spans;
    for (size_t axis = 0; axis < rank; ++axis) {
      const Dim &size = shape[axis + (channelsLast ? 1 : 2)];
      for (const Dim &padding : {window.padBefore[axis], window.padAfter[axis]})
        conditions.require({Relation::AtLeast, padding, 0,
                            "the padding is negative", window.padBefore,
                            window.padAfter});
      padded.push_back(size + window.padBefore[axis] + window.padAfter[axis]);
      spans.push_back(window.span(axis));
      positions.push_back(window.positions(axis, size, ceilMode));
    }
    for (const Dim &count : positions)
      conditions.require({Relation::AtLeast, count, 1,
                          "the window does not fit in the padded input", spans,
                          padded});
  }

  Shape output(const Dim &outputChannels) const {
    Shape shape = positions;
    shape.insert(channelsLast ? shape.end() : shape.begin(), outputChannels);
    shape.insert(shape.begin(), batch);
    return shape;
  }

  bool channelsLast;
  Dim batch, channels;
  Shape positions;
};

Dim kernelSize(const Window &window) {
  return product(Shape(window.kernel.begin(), window.kernel.end()));
}

Shape multiply(const Shape &lhs, const Shape &rhs, Conditions &conditions) {
  checkRank(lhs, 2);
  Shape shape = stretchTogether(lhs, rhs, 2);
  conditions.require({Relation::Equal, lhs.back(), rhs.end()[-2],
                      "the inner sizes differ", lhs, rhs});
  shape.back() = rhs.back();
  return shape;
}

/// Unsigned bytes times signed ones are summed in i32.
DType productDType(mlir::ValueRange operands) {
  if (dtypeOf(operands[0]) == DType::U8 && dtypeOf(operands[1]) == DType::I8)
    return DType::I32;
  return commonDType(operands, Accepts::Numbers);
}

ResultTypes alongAxis(mlir::Value input, int64_t axis) {
  checkAxis(axis, shapeOf(input));
  return {{commonDType(input, Accepts::Floats), shapeOf(input)}};
}

/// The [..., K, columns] matrix that `panels` holds.
Shape unpacked(mlir::Value panels, const Dim &columns) {
  Shape shape = shapeOf(panels);
  checkRank(shape, 3);
  if (shape.back().value() == 0 ||
      shape.end()[-3] != ceilDiv(columns, shape.back()))
    invalid("the panels {0} do not hold {1} columns", str(shape),
            columns.str());
  shape.erase(shape.end() - 3);
  shape.back() = columns;
  return shape;
}

/// For an op that sums `steps` products into each element of its result.
Dim flopsOfSums(mlir::Value result, const Dim &steps) {
  return 2 * product(shapeOf(result)) * steps;
}

} // namespace

ResultTypes ReduceOp::inferTypes(Conditions &) {
  Shape shape = shapeOf(getInput());
  int64_t previous = -1;
  for (int64_t axis : getAxes()) {
    checkAxis(axis, shape);
    if (std::exchange(previous, axis) >= axis)
      invalid("the axes must ascend, but {0} does not", axis);
    shape[axis] = 1;
  }
  return {{commonDType(getInput(), Accepts::Numbers), shape}};
}

void ReduceOp::transposeAttributes(llvm::ArrayRef<int64_t> axes) {
  llvm::SmallVector<int64_t> moved;
  for (int64_t axis : getAxes())
    moved.push_back(positionOf(axis, axes));
  llvm::sort(moved);
  setAxes(moved);
}

ResultTypes SoftmaxOp::inferTypes(Conditions &) {
  return alongAxis(getInput(), getAxis());
}

void SoftmaxOp::transposeAttributes(llvm::ArrayRef<int64_t> axes) {
  setAxis(positionOf(getAxis(), axes));
}

ResultTypes LayerNormOp::inferTypes(Conditions &) {
  return alongAxis(getInput(), getAxis());
}

void LayerNormOp::transposeAttributes(llvm::ArrayRef<int64_t> axes) {
  setAxis(positionOf(getAxis(), axes));
}

ResultTypes RmsNormOp::inferTypes(Conditions &) {
  return alongAxis(getInput(), getAxis());
}

void RmsNormOp::transposeAttributes(llvm::ArrayRef<int64_t> axes) {
  setAxis(positionOf(getAxis(), axes));
}

ResultTypes MatmulOp::inferTypes(Conditions &conditions) {
  return {{productDType(getOperands()),
           multiply(shapeOf(getLhs()), shapeOf(getRhs()), conditions)}};
}

Dim MatmulOp::flops() {
  return flopsOfSums(getResult(), shapeOf(getLhs()).back());
}

ResultTypes PackedMatmulOp::inferTypes(Conditions &conditions) {
  Shape stated = shapeOf(getResult());
  checkRank(stated, 2);
  return {{commonDType(getOperands(), Accepts::Numbers),
           multiply(shapeOf(getLhs()), unpacked(getPanels(), stated.back()),
                    conditions)}};
}

Dim PackedMatmulOp::flops() {
  return flopsOfSums(getResult(), shapeOf(getPanels()).end()[-2]);
}

ResultTypes WordMatmulOp::inferTypes(Conditions &conditions) {
  Shape stated = shapeOf(getResult()), left = shapeOf(getLhs());
  checkRank(stated, 2);
  DType dtype = dtypeOf(getLhs());
  const WordForm *form = WordForm::of(dtype, getBits());
  if (!form || form->scales != getScales().size() ||
      dtypeOf(getPanels()) != form->word() || getShortSteps() < 0)
    invalid("{0} cannot be multiplied with words of {1}-bit weights and {2} "
            "scale(s)",
            name(dtype), getBits(), getScales().size());
  Shape right = unpacked(getPanels(), stated.back());
  if (!getScales().empty()) {
    Shape scales = unpacked(getScales()[0], stated.back());
    if (!llvm::is_contained({DType::F32, DType::F16, DType::BF16},
                            dtypeOf(getScales()[0])) ||
        left.size() != 2 || scales.size() != 2 || scales[0] == 0 ||
        right[0] % scales[0] != 0 ||
        shapeOf(getScales()[0]).back() != shapeOf(getPanels()).back() ||
        llvm::any_of(getScales().drop_front(), [&](mlir::Value ofLeft) {
          return typeOf(ofLeft) != TensorType{DType::F32, {left[0], scales[0]}};
        }))
      invalid("the scales do not cut the sum into blocks of whole words");
  }
  right.end()[-2] = right.end()[-2] * form->stepsPerWord();
  return {{form->scales ? DType::F32 : form->sums,
           multiply(left, right, conditions)}};
}

Dim WordMatmulOp::flops() {
  return flopsOfSums(getResult(), shapeOf(getLhs()).back());
}

/// The shape of the scores, once `bias`, which may be null, is added.
static Shape scoresOf(mlir::Value query, mlir::Value keys, mlir::Value bias,
                      Conditions &conditions) {
  Shape key = shapeOf(keys);
  checkRank(key, 2);
  std::swap(key.back(), key.end()[-2]);
  Shape scores = multiply(shapeOf(query), key, conditions);
  Shape biased = bias ? stretchTogether(scores, shapeOf(bias)) : scores;
  if (!std::equal(scores.end() - 2, scores.end(), biased.end() - 2))
    invalid("the bias {0} is larger than the scores {1}", str(shapeOf(bias)),
            str(scores));
  return biased;
}

static Dim flopsOfAttention(mlir::Value keys, mlir::Value result) {
  Shape key = shapeOf(keys), rows = shapeOf(result);
  Dim perKey = key.back() + std::exchange(rows.back(), 1);
  return 2 * product(rows) * key.end()[-2] * perKey;
}

ResultTypes AttentionOp::inferTypes(Conditions &conditions) {
  Shape scores = scoresOf(getQuery(), getKey(), getBias(), conditions);
  bool hasWideBias = getBias() && dtypeOf(getBias()) == DType::F32 &&
                     dtypeOf(getQuery()) == DType::BF16;
  return {{commonDType(getOperands().drop_back(hasWideBias), Accepts::Floats),
           multiply(scores, shapeOf(getValue()), conditions)}};
}

Dim AttentionOp::flops() { return flopsOfAttention(getKey(), getResult()); }

ResultTypes SpanAttentionOp::inferTypes(Conditions &conditions) {
  using enum DType;
  Shape scores = scoresOf(getQuery(), getKey(), getBias(), conditions);
  Shape result = multiply(scores, shapeOf(getValue()), conditions);
  auto checkPerQuery = [&](mlir::Value operand, int64_t count,
                           const char *what) {
    Shape wanted = result;
    wanted.back() = count;
    if (stretchTogether(wanted, shapeOf(operand)) != wanted ||
        shapeOf(operand).back() != count)
      invalid("the {0} {1} do not stretch to {2}", what, str(shapeOf(operand)),
              str(wanted));
  };
  checkPerQuery(getSpans(), 2, "spans");
  checkPerQuery(getSinks(), 1, "sinks");
  DType dtype = commonDType(getQuery(), Accepts::Floats);
  auto isReadAs = [](mlir::Value operand, DType wide) {
    return dtypeOf(operand) == wide ||
           (wide == F32 && llvm::is_contained({F16, BF16}, dtypeOf(operand)));
  };
  DType ofScores = commonDType({getBias(), getSinks()}, Accepts::Floats);
  if (dtypeOf(getSpans()) != I64 || !isReadAs(getKey(), dtype) ||
      !isReadAs(getValue(), dtype) || !isReadAs(getQuery(), ofScores))
    invalid("expected spans of i64, and other operands that go with queries of "
            "{0}",
            name(dtype));
  return {{dtype, result}};
}

/// As if each query saw all keys.
Dim SpanAttentionOp::flops() { return flopsOfAttention(getKey(), getResult()); }

ResultTypes ConvOp::inferTypes(Conditions &conditions) {
  Window window = getWindow();
  Shape input = shapeOf(getInput()), weights = shapeOf(getWeights());
  checkSameRank(input, weights);
  Sliding sliding(getInput(), window, getChannelsLast(), conditions);
  if (getGroups() < 1)
    invalid("expected at least 1 group, found {0}", getGroups());
  Shape kernel(window.kernel.begin(), window.kernel.end());
  if (Shape(weights.begin() + 2, weights.end()) != kernel)
    invalid("the weights {0} do not have the kernel {1}", str(weights),
            str(kernel));
  std::string groups = std::to_string(getGroups());
  conditions.require(
      {Relation::Equal, sliding.channels, weights[1] * getGroups(),
       "the channels of input and weights differ, in " + groups + " group(s)",
       input, weights});
  conditions.require({Relation::Equal, weights[0] % getGroups(), 0,
                      "the outputs do not divide into " + groups + " groups",
                      input, weights});
  return {{productDType(getOperands()), sliding.output(weights[0])}};
}

bool ConvOp::wantsChannelsTogether(int64_t) { return true; }

Dim ConvOp::flops() {
  return flopsOfSums(getResult(),
                     kernelSize(getWindow()) * shapeOf(getWeights())[1]);
}

ResultTypes DepthwiseConvOp::inferTypes(Conditions &conditions) {
  Sliding sliding(getInput(), getWindow(), true, conditions);
  Shape held = unpacked(getPanels(), sliding.channels);
  Dim taps = kernelSize(getWindow()), together = max(held[0] / taps, 1);
  Shape weights{taps * together, sliding.channels};
  if (held != weights || sliding.channels % together != 0 ||
      shapeOf(getPanels()).back() % together != 0)
    invalid("the panels {0} do not hold the weights {1}",
            str(shapeOf(getPanels())), str(weights));
  return {{commonDType(getOperands(), Accepts::Numbers),
           sliding.output(sliding.channels)}};
}

bool DepthwiseConvOp::wantsChannelsTogether(int64_t) { return true; }

Dim DepthwiseConvOp::flops() {
  return flopsOfSums(getResult(), shapeOf(getPanels())[1]);
}

ResultTypes WinogradConvOp::inferTypes(Conditions &conditions) {
  Sliding sliding(getInput(), getWindow(), true, conditions);
  WinogradForm form = WinogradForm::of(*this);
  checkSameRank(shapeOf(getResult()), shapeOf(getInput()));
  Dim outputs = shapeOf(getResult()).back();
  Shape held = unpacked(getPanels(), outputs);
  Dim perGroup = max(held.end()[-2] / form.segments(), 1);
  Dim groups = max(sliding.channels / perGroup, 1);
  Shape weights{form.points(), form.segments() * perGroup, outputs};
  if (held != weights || groups * perGroup != sliding.channels ||
      (groups != 1 && outputs % (groups * shapeOf(getPanels()).back()) != 0))
    invalid("the panels {0} do not hold the weights {1}",
            str(shapeOf(getPanels())), str(weights));
  return {
      {commonDType(getOperands(), Accepts::Floats), sliding.output(outputs)}};
}

bool WinogradConvOp::wantsChannelsTogether(int64_t) { return true; }

/// As many as a direct conv would take.
Dim WinogradConvOp::flops() {
  return flopsOfSums(getResult(), kernelSize(getWindow()) *
                                      shapeOf(getPanels())[2] /
                                      WinogradForm::of(*this).segments());
}

ResultTypes PoolOp::inferTypes(Conditions &conditions) {
  Sliding sliding(getInput(), getWindow(), getChannelsLast(), conditions,
                  getCeilMode());
  return {
      {commonDType(getInput(), getKind() == PoolKind::Mean ? Accepts::Floats
                                                           : Accepts::Numbers),
       sliding.output(sliding.channels)}};
}

bool PoolOp::wantsChannelsTogether(int64_t) { return true; }

ResultTypes Im2colOp::inferTypes(Conditions &conditions) {
  Sliding sliding(getInput(), getWindow(), getChannelsLast(), conditions);
  return {{dtypeOf(getInput()),
           {sliding.batch * product(sliding.positions),
            sliding.channels * kernelSize(getWindow())}}};
}

bool Im2colOp::wantsChannelsTogether(int64_t many) {
  return getChannelsLast() && kernelSize(getWindow()) != 1 &&
         (shapeOf(getInput()).back() - many).isNonNegative();
}

} // namespace rlx
