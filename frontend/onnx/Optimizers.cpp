// One step of training. Each op takes a rate and the step's number, and then
// lists of equal length: tensors, their gradients, and each kind of state.

#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

/// From a tensor, its gradient and its states, to the new tensor and states.
using Update =
    llvm::function_ref<Values(Value x, Value gradient, Values states)>;

Results updateEach(Node &node, size_t states, Update update) {
  Values inputs = node.inputs();
  size_t count = (std::max<size_t>(inputs.size(), 2) - 2) / (states + 2);
  if (count == 0 || inputs.size() != 2 + count * (states + 2))
    invalid("expected a rate, a step and {0} inputs for each tensor",
            states + 2);
  double decay = node.attr("norm_coefficient", 0.0);
  Results results(count * (states + 1));
  for (size_t i = 0; i < count; ++i) {
    Values own;
    for (size_t list = 0; list < states + 2; ++list)
      own.push_back(inputs[2 + list * count + i]);
    Values next =
        update(own[0], own[0] * decay + own[1], {own.begin() + 2, own.end()});
    for (auto [list, value] : llvm::enumerate(next))
      results[list * count + i] = value;
  }
  return results;
}

Value rateOf(Node &node) { return cast(node.input(0), DType::F64); }
Value stepOf(Node &node) { return cast(node.input(1), DType::F64); }

Results adagrad(Node &node) {
  Value rate =
      rateOf(node) / (1 + stepOf(node) * node.attr("decay_factor", 0.0));
  double epsilon = node.attr("epsilon", 1e-6);
  return updateEach(node, 1, [&](Value x, Value gradient, Values states) {
    Value squares = states[0] + gradient * gradient;
    return Values{x - cast(rate, x.dtype()) * gradient /
                          (sqrt(squares) + epsilon),
                  squares};
  });
}

Results adam(Node &node) {
  double alpha = node.attr("alpha", 0.9), beta = node.attr("beta", 0.999);
  double epsilon = node.attr("epsilon", 1e-6);
  double kept = 1 - node.attr("norm_coefficient_post", 0.0);
  Value step = stepOf(node);
  Value rate = rateOf(node) * where(step > 0,
                                    sqrt(1 - apply(Function::Pow, beta, step)) /
                                        (1 - apply(Function::Pow, alpha, step)),
                                    1);
  return updateEach(node, 2, [&](Value x, Value gradient, Values states) {
    Value mean = alpha * states[0] + (1 - alpha) * gradient;
    Value squares = beta * states[1] + (1 - beta) * gradient * gradient;
    x = x - cast(rate, x.dtype()) * mean / (sqrt(squares) + epsilon);
    return Values{x * kept, mean, squares};
  });
}

Results momentum(Node &node) {
  auto alpha = node.attr<double>("alpha");
  Value step = stepOf(node);
  Value beta =
      where(step > 0, node.attr<double>("beta"), node.full(step.type(), 1));
  bool looksAhead = node.choice("mode", {"standard", "nesterov"}) == "nesterov";
  return updateEach(node, 1, [&](Value x, Value gradient, Values states) {
    Value speed = alpha * states[0] + cast(beta, x.dtype()) * gradient;
    Value change = looksAhead ? gradient + alpha * speed : speed;
    return Values{x - cast(rateOf(node), x.dtype()) * change, speed};
  });
}

} // namespace

std::vector<Handler> optimizerHandlers() {
  return {{"ai.onnx.preview.training.Adagrad", adagrad},
          {"ai.onnx.preview.training.Adam", adam},
          {"ai.onnx.preview.training.Momentum", momentum}};
}

} // namespace rlx::importer
