// The recurrent layers: RNN, GRU and LSTM.

#include "frontend/onnx/Recurrent.h"

#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Quantization.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {

/// Up to this length, a sequence is straight-line code.
constexpr int64_t maxUnrolledSteps = 4;

Value recur(Node &node, const Dim &length, bool backward, Values &state,
            Step step) {
  Value outputs;
  if (length.isConstant() && length != 0 &&
      length.value() <= maxUnrolledSteps) {
    Values all;
    for (int64_t number : llvm::seq(length.value())) {
      Dim time = backward ? length - 1 - number : number;
      Value y = step([&](Value x) { return at(x, 0, time); }, state);
      all.push_back(alignAt(y, 1, y.rank() + 1));
    }
    outputs = cat(all, 0);
  } else {
    state = loop(node.graph, length, state, [&](Value number, Values carried) {
      Value time = backward ? node.operand(length - 1) - number : number;
      Value y = step([&](Value x) { return select(x, 0, time); }, carried);
      return Trip{carried, {y}};
    });
    outputs = state.back();
    state.pop_back();
  }
  return backward ? slice(outputs, 0, length - 1, length, -1) : outputs;
}

namespace {

/// The activations of all directions. Each takes from the lists of alphas and
/// betas only what it needs.
std::vector<Activation> readActivations(Node &node,
                                        std::vector<std::string> names,
                                        int64_t directions) {
  size_t count = names.size() * directions;
  while (names.size() < count)
    names.push_back(names[names.size() - count / 2]);
  names = node.find<std::vector<std::string>>("activations").value_or(names);
  if (names.size() < count)
    invalid("expected {0} activations, found {1}", count, names.size());
  auto alpha = listedParameters(node, "activation_alpha");
  auto beta = listedParameters(node, "activation_beta");
  std::vector<Activation> activations;
  activations.reserve(names.size());
  for (const std::string &name : names)
    activations.push_back(namedActivation(name, alpha, beta));
  return activations;
}

/// One direction's matrix, as [inputs, gates * hidden].
struct Weights {
  Value matrix;
  /// Null unless the matrix is quantized.
  Value scale, zero;

  /// For a quantized matrix, all of `x` is quantized over one range.
  Value applyTo(Value x) const {
    return scale ? realProduct(quantizeDynamically(x), {matrix, scale, zero})
                 : matmul(x, matrix);
  }
};

/// One direction of an RNN, GRU or LSTM. Gates lie side by side on the last
/// axis of its weights and biases.
struct Direction {
  Node &node;
  int64_t number;
  Dim hidden;
  std::span<const Activation> activations;
  Weights recurrence;
  Value recurrenceBias;

  Value gates(Value x, int64_t first, int64_t count = 1) const {
    return slice(x, -1, hidden * first, hidden * count);
  }

  Value activate(size_t which, Value x) const {
    std::optional<double> clip = node.find<double>("clip");
    return activations[which](clip ? clamp(x, -*clip, *clip) : x);
  }
};

/// What tells the three ops apart.
struct Cell {
  int64_t gates;
  size_t states;
  std::vector<std::string> activations;
  /// The next state, from the step's input times its weights, with the biases.
  Values (*advance)(const Direction &, Value input, const Values &state);
  bool isQuantized = false;
};

Values rnn(const Direction &d, Value input, const Values &state) {
  return {d.activate(0, d.recurrence.applyTo(state[0]) + input)};
}

Values gru(const Direction &d, Value input, const Values &state) {
  Value h = state[0], weights = d.recurrence.matrix;
  bool resetsLast = d.node.flag("linear_before_reset");
  Value recurrent = matmul(h, resetsLast ? weights : d.gates(weights, 0, 2));
  auto gate = [&](int64_t i) {
    return d.activate(0, d.gates(recurrent, i) + d.gates(input, i));
  };
  Value update = gate(0), reset = gate(1);
  Value memory =
      resetsLast
          ? reset * (d.gates(recurrent, 2) + d.gates(d.recurrenceBias, 2))
          : matmul(reset * h, d.gates(weights, 2));
  return {(1 - update) * d.activate(1, memory + d.gates(input, 2)) +
          update * h};
}

Values lstm(const Direction &d, Value input, const Values &state) {
  Value sums = d.recurrence.applyTo(state[0]) + input;
  auto gate = [&](int64_t i, Value cell) {
    Value sum = d.gates(sums, i);
    if (d.node.has(7))
      sum = sum + d.gates(at(widen(d.node.input(7)), 0, d.number), i) * cell;
    return d.activate(0, sum);
  };
  Value admit = gate(0, state[1]);
  Value keep = d.node.flag("input_forget") ? 1 - admit : gate(2, state[1]);
  Value cell = keep * state[1] + admit * d.activate(1, d.gates(sums, 3));
  return {gate(1, cell) * d.activations[2](cell), cell};
}

/// One direction of input 1 or 2. Quantized weights are stored transposed, and
/// inputs 8 to 11 are their scales and zero points.
Weights readWeights(Node &node, const Cell &cell, size_t index, Shape shape,
                    int64_t direction) {
  if (!cell.isQuantized) {
    Value all = widen(inputOfShape(node, index, shape));
    return {moveAxis(at(all, 0, direction), 0, 1), {}, {}};
  }
  auto parameter = [&](size_t which) {
    Shape wanted = subShape(shape, 0, node.input(which).rank() == 2 ? 2 : 1);
    return at(inputOfShape(node, which, wanted), 0, direction);
  };
  Value scale = parameter(6 + 2 * index), zero = parameter(7 + 2 * index);
  std::swap(shape[1], shape[2]);
  return {at(inputOfShape(node, index, shape), 0, direction), scale, zero};
}

/// Each row's length as [batch, 1], or null if all rows are whole.
Value readLengths(Node &node, const Dim &length, const Dim &batch) {
  if (!node.has(4))
    return {};
  Value lengths = cast(inputOfShape(node, 4, {batch}), DType::I64);
  require(isWithin(node, lengths, length + 1),
          "each of sequence_lens must be from 0 to the sequence's length");
  return alignAt(lengths, 0, 2);
}

/// Reverses each row of [time, batch, size] within its length.
Value reverseRows(Node &node, Value x, Value lengths) {
  Value time = countUp(node, x.dim(0), 2);
  Value source = where(time < lengths, lengths - 1 - time, time);
  return gather(x, 0, expand(source, x.shape()));
}

/// The outputs of one direction. `state` goes from the first to the last.
Value runDirection(const Cell &cell, const Direction &d, bool backward,
                   Value inputs, Value lengths, Values &state) {
  Dim length = inputs.dim(0);
  if (!lengths)
    return recur(d.node, length, backward, state,
                 [&](Now now, Values &current) {
                   current = cell.advance(d, now(inputs), current);
                   return current[0];
                 });
  // The rows of a quantized state share a range, so it matters which steps they
  // take together. In ONNX Runtime all start at once.
  if (cell.isQuantized && backward) {
    inputs = reverseRows(d.node, inputs, lengths);
    Value y = runDirection(cell, d, /*backward=*/false, inputs, lengths, state);
    return reverseRows(d.node, y, lengths);
  }
  // A row's state stands still after its end, and its outputs are zero.
  Value time = countUp(d.node, length, 2), running = time < lengths;
  // ONNX Runtime quantizes the previous output, if it stores the outputs.
  Value counts =
      cell.isQuantized && d.node.wants(0) ? time <= lengths : Value();
  Value y =
      recur(d.node, length, backward, state, [&](Now now, Values &current) {
        Values next = current;
        if (counts)
          next[0] = where(now(counts), next[0], 0);
        next = cell.advance(d, now(inputs), next);
        for (auto [value, updated] : llvm::zip(current, next))
          value = where(now(running), updated, value);
        return where(now(running), next[0], 0);
      });
  // An empty row does not pass its initial state on.
  for (Value &last : state)
    last = where(lengths > 0, last, 0);
  return y;
}

Results recurrentLayer(Node &node, const Cell &cell) {
  DType dtype = node.input(0).dtype();
  bool batchFirst = node.flag("layout");
  auto timeFirst = [&](size_t index) {
    Value x = widen(inputOfRank(node, index, 3));
    return batchFirst ? moveAxis(x, 0, 1) : x;
  };
  std::string way =
      node.choice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = way == "bidirectional" ? 2 : 1;
  Value x = timeFirst(0);
  Dim length = x.dim(0), batch = x.dim(1);
  Dim hidden = inputOfRank(node, 2, 3).dim(cell.isQuantized ? 1 : 2);
  if (std::optional<int64_t> size = node.find<int64_t>("hidden_size"))
    hidden = *size;
  node.ignore("output_sequence");
  Dim width = hidden * cell.gates;
  Value biases = node.has(3)
                     ? widen(inputOfShape(node, 3, {directions, 2 * width}))
                     : node.graph.full({x.dtype(), {directions, 2 * width}}, 0);
  std::vector<Activation> activations =
      readActivations(node, cell.activations, directions);
  Value lengths = readLengths(node, length, batch);
  // Steps that no row takes have no say in the input's range.
  if (lengths && cell.isQuantized) {
    Value longest = reduce(lengths, ReduceKind::Max, {0});
    x = where(countUp(node, length, 2) < longest, x, 0);
  }

  std::vector<Values> results(1 + cell.states);
  for (int64_t number : llvm::seq(directions)) {
    auto weights = [&](size_t index, const Dim &size) {
      return readWeights(node, cell, index, {directions, width, size}, number);
    };
    size_t each = cell.activations.size();
    Direction d{node,
                number,
                hidden,
                std::span(activations).subspan(number * each, each),
                weights(2, hidden),
                slice(at(biases, 0, number), 0, width, width)};
    Value shared = d.recurrenceBias;
    // The reset gate of such a GRU also scales the last of these biases.
    if (cell.advance == gru && node.flag("linear_before_reset"))
      shared = pad(d.gates(shared, 0, 2), {0}, {hidden});
    Value inputs =
        weights(1, x.dim(2)).applyTo(reshape(x, {length * batch, x.dim(2)})) +
        (slice(at(biases, 0, number), 0, 0, width) + shared);
    inputs = reshape(inputs, {length, batch, width});

    Values state;
    for (size_t index = 5; index < 5 + cell.states; ++index)
      state.push_back(
          node.has(index)
              ? reshape(at(timeFirst(index), 0, number), {batch, hidden})
              : node.graph.full({x.dtype(), {batch, hidden}}, 0));
    bool backward = way == "reverse" || number == 1;
    Value y = runDirection(cell, d, backward, inputs, lengths, state);
    results[0].push_back(reshape(y, {length, 1, batch, hidden}));
    for (auto [list, last] : llvm::zip(llvm::drop_begin(results), state))
      list.push_back(alignAt(last, 1, 3));
  }
  Results outputs;
  for (const Values &parts : results) {
    Value y = cast(cat(parts, -3), dtype);
    outputs.push_back(batchFirst ? moveAxis(y, -2, 0) : y);
  }
  return outputs;
}

auto layerOf(const Cell &cell) {
  return [=](Node &node) { return recurrentLayer(node, cell); };
}

} // namespace

std::vector<Handler> recurrentHandlers() {
  return {
      {"GRU", layerOf({3, 1, {"Sigmoid", "Tanh"}, gru})},
      {"LSTM", layerOf({4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm})},
      {"RNN", layerOf({1, 1, {"Tanh"}, rnn})},
      {"com.microsoft.DynamicQuantizeLSTM",
       layerOf({4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm, true})},
  };
}

} // namespace rlx::importer
