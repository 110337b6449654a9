// Ops that carry a state along a sequence.

#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Heads.h"

namespace rlx::importer {
namespace {

/// Up to this length, a sequence is straight-line code.
constexpr int64_t maxUnrolledSteps = 4;

/// Picks the current step from a value whose first axis is time.
using Now = llvm::function_ref<Value(Value)>;
/// Updates the state, and returns the step's output.
using Step = llvm::function_ref<Value(Now, Values &state)>;

/// Runs `step` for each time, and returns the outputs in order of time.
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

using Activation = std::function<Value(Value)>;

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
  auto supply = [&](const char *name) {
    return [list = node.find<std::vector<float>>(name).value_or(
                std::vector<float>()),
            next = size_t{0}](double fallback) mutable -> double {
      return next < list.size() ? list[next++] : fallback;
    };
  };
  auto alpha = supply("activation_alpha"), beta = supply("activation_beta");
  auto named = [&](const std::string &spelling) -> Activation {
    std::string name = llvm::StringRef(spelling).lower();
    if (name == "sigmoid")
      return sigmoid;
    if (name == "tanh")
      return tanh;
    if (name == "relu")
      return relu;
    if (name == "softplus")
      return softplus;
    if (name == "softsign")
      return [](Value x) { return x / (abs(x) + 1); };
    if (name == "affine")
      return [a = alpha(1), b = beta(0)](Value x) { return x * a + b; };
    if (name == "scaledtanh")
      return [a = alpha(1), b = beta(1)](Value x) { return tanh(x * b) * a; };
    if (name == "hardsigmoid")
      return [a = alpha(0.2), b = beta(0.5)](Value x) {
        return clamp(x * a + b, 0, 1);
      };
    if (name == "leakyrelu")
      return [a = alpha(0.01)](Value x) { return where(x < 0, x * a, x); };
    if (name == "thresholdedrelu")
      return [a = alpha(1)](Value x) { return where(x > a, x, 0); };
    if (name == "elu")
      return
          [a = alpha(1)](Value x) { return where(x < 0, (exp(x) - 1) * a, x); };
    invalid("the activation '{0}' is unknown", spelling);
  };
  std::vector<Activation> activations;
  llvm::transform(names, std::back_inserter(activations), named);
  return activations;
}

/// One direction of an RNN, GRU or LSTM. Gates lie side by side on the last
/// axis of its weights and biases.
struct Direction {
  Node &node;
  int64_t number;
  Dim hidden;
  std::span<const Activation> activations;
  /// Transposed, as [hidden, gates * hidden].
  Value recurrence;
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
};

Values rnn(const Direction &d, Value input, const Values &state) {
  return {d.activate(0, matmul(state[0], d.recurrence) + input)};
}

Values gru(const Direction &d, Value input, const Values &state) {
  Value h = state[0];
  bool resetsLast = d.node.flag("linear_before_reset");
  Value recurrent =
      matmul(h, resetsLast ? d.recurrence : d.gates(d.recurrence, 0, 2));
  auto gate = [&](int64_t i) {
    return d.activate(0, d.gates(recurrent, i) + d.gates(input, i));
  };
  Value update = gate(0), reset = gate(1);
  Value memory =
      resetsLast
          ? reset * (d.gates(recurrent, 2) + d.gates(d.recurrenceBias, 2))
          : matmul(reset * h, d.gates(d.recurrence, 2));
  return {(1 - update) * d.activate(1, memory + d.gates(input, 2)) +
          update * h};
}

Values lstm(const Direction &d, Value input, const Values &state) {
  Value sums = matmul(state[0], d.recurrence) + input;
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
  Dim hidden = inputOfRank(node, 2, 3).dim(2);
  if (std::optional<int64_t> size = node.find<int64_t>("hidden_size"))
    hidden = *size;
  node.ignore("output_sequence");
  Dim width = hidden * cell.gates;
  Value weights = inputOfShape(node, 1, {directions, width, x.dim(2)});
  Value recurrence = inputOfShape(node, 2, {directions, width, hidden});
  Value biases = node.has(3)
                     ? widen(inputOfShape(node, 3, {directions, 2 * width}))
                     : node.graph.full({x.dtype(), {directions, 2 * width}}, 0);
  std::vector<Activation> activations =
      readActivations(node, cell.activations, directions);
  // A row's state stands still after its end, and its outputs are zero.
  Value running;
  if (node.has(4))
    running = countUp(node, length, 2) <
              alignAt(cast(inputOfShape(node, 4, {batch}), DType::I64), 0, 2);

  std::vector<Values> results(1 + cell.states);
  for (int64_t number : llvm::seq(directions)) {
    auto matrix = [&](Value all) {
      return moveAxis(at(widen(all), 0, number), 0, 1);
    };
    size_t each = cell.activations.size();
    Direction d{node,
                number,
                hidden,
                std::span(activations).subspan(number * each, each),
                matrix(recurrence),
                slice(at(biases, 0, number), 0, width, width)};
    Value shared = d.recurrenceBias;
    // The reset gate of such a GRU also scales the last of these biases.
    if (cell.advance == gru && node.flag("linear_before_reset"))
      shared = pad(d.gates(shared, 0, 2), {0}, {hidden});
    Value inputs =
        matmul(reshape(x, {length * batch, x.dim(2)}), matrix(weights)) +
        (slice(at(biases, 0, number), 0, 0, width) + shared);
    inputs = reshape(inputs, {length, batch, width});

    Values state;
    for (size_t index = 5; index < 5 + cell.states; ++index)
      state.push_back(
          node.has(index)
              ? reshape(at(timeFirst(index), 0, number), {batch, hidden})
              : node.graph.full({x.dtype(), {batch, hidden}}, 0));
    bool backward = way == "reverse" || number == 1;
    Value y =
        recur(node, length, backward, state, [&](Now now, Values &current) {
          Values next = cell.advance(d, now(inputs), current);
          for (auto [value, updated] : llvm::zip(current, next))
            value = running ? where(now(running), updated, value) : updated;
          return running ? where(now(running), next[0], 0) : next[0];
        });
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

Results linearAttention(Node &node) {
  std::string rule =
      node.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  node.ignore("chunk_size"); // It does not change the result.
  int64_t groups = countAttr(node, "kv_num_heads");
  auto steps = [&](size_t index, const Dim &heads) {
    return moveAxis(splitHeads(widen(node.input(index)), heads), 2, 0);
  };
  // Each step of these is [batch, groups, rows, columns].
  auto shaped = [&](size_t index, const Dim &heads, bool isColumn) {
    Value x = alignAt(steps(index, heads), 0, 5);
    return isColumn ? x : moveAxis(x, 3, 4);
  };
  int64_t heads = countAttr(node, "q_num_heads");
  Value query = steps(0, heads), key = shaped(1, groups, true),
        value = shaped(2, groups, false);
  Dim length = query.dim(0), batch = query.dim(1), size = query.dim(3);
  query = reshape(query, {length, batch, groups, heads / groups, size});
  Value decay =
      rule.starts_with("gated") ? exp(shaped(4, groups, true)) : Value();
  Value rate = rule.ends_with("delta") ? shaped(5, node.input(5).dim(-1), true)
                                       : Value();

  Shape shape{batch, groups, size, value.dim(4)};
  Values state{node.has(3) ? cast(inputOfShape(node, 3, shape), query.dtype())
                           : node.graph.full({query.dtype(), shape}, 0)};
  Value y = recur(node, length, false, state, [&](Now now, Values &current) {
    Value memory = decay ? current[0] * now(decay) : current[0],
          news = now(value);
    if (rate)
      news = now(rate) * (news - matmul(moveAxis(now(key), 2, 3), memory));
    current[0] = memory + now(key) * news;
    return matmul(now(query), current[0]);
  });
  double scale = node.attr("scale", 0.0);
  y = scale != 0 ? y * scale : y / sqrt(valueOf(node, size, y.dtype()));
  return {cast(mergeFrom(moveAxis(y, 0, 1), 2), node.input(0).dtype()),
          cast(state[0], node.input(node.has(3) ? 3 : 0).dtype())};
}

Results causalConv(Node &node) {
  Value x = inputOfRank(node, 0, 3), weights = inputOfRank(node, 1, 3);
  Dim kept = weights.dim(2) - 1;
  Value all =
      node.has(3)
          ? cat({inputOfShape(node, 3, {x.dim(0), x.dim(1), kept}), x}, 2)
          : pad(x, {0, 0, kept}, {0, 0, 0});
  Value y = conv(widen(all), widen(weights),
                 node.has(2) ? widen(node.input(2)) : Value(), {},
                 weights.dim(0).value());
  if (node.choice("activation", {"none", "silu", "swish"}) != "none")
    y = y * sigmoid(y);
  return {cast(y, x.dtype()), slice(all, 2, x.dim(2), kept)};
}

} // namespace

std::vector<Handler> recurrentHandlers() {
  return {
      {"CausalConvWithState", causalConv},
      {"GRU", layerOf({3, 1, {"Sigmoid", "Tanh"}, gru})},
      {"LSTM", layerOf({4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm})},
      {"LinearAttention", linearAttention},
      {"RNN", layerOf({1, 1, {"Tanh"}, rnn})},
  };
}

} // namespace rlx::importer
