#include "frontend/onnx/PinAdvice.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using llvm::StringRef;

namespace rlx::importer {
namespace {

/// The first group of the pattern, or nothing.
StringRef capture(StringRef pattern, StringRef text) {
  llvm::SmallVector<StringRef, 2> groups;
  return llvm::Regex(pattern).match(text, &groups) ? groups[1] : "";
}

bool mentions(StringRef formula, const std::string &symbol) {
  return llvm::Regex("(^|[^[:alnum:]_])" + llvm::Regex::escape(symbol) +
                     "($|[^[:alnum:]_])")
      .match(formula);
}

Advice adviseOnSymbols(const std::vector<Port> &inputs,
                       llvm::function_ref<bool(const std::string &)> matters) {
  Advice advice;
  for (const Port &input : inputs)
    for (auto [axis, size] : llvm::enumerate(input.type.shape))
      if (auto symbol = size.symbolName();
          symbol && matters(*symbol) && advice.symbols.insert(*symbol).second)
        advice.text += llvm::formatv(
            "; pin axis {0} of the model's input '{1}', as with --dim {2}=N",
            axis, input.name, *symbol);
  return advice;
}

/// The tensors that `name` is computed from, but for the data behind a shape.
llvm::StringSet<> sourcesOf(StringRef name, const onnx::GraphProto &body) {
  llvm::StringMap<const onnx::NodeProto *> producers;
  for (const onnx::NodeProto &node : body.node())
    if (node.op_type() != "Shape" && node.op_type() != "Size")
      for (const std::string &output : node.output())
        producers[output] = &node;
  llvm::StringSet<> sources;
  for (std::vector pending{name}; !pending.empty();) {
    StringRef next = pending.back();
    pending.pop_back();
    if (next.empty() || !sources.insert(next).second)
      continue;
    if (const onnx::NodeProto *node = producers.lookup(next))
      llvm::append_range(pending, node->input());
  }
  return sources;
}

Advice adviseOnValue(StringRef name, const onnx::GraphProto &body,
                     const std::vector<Port> &inputs) {
  llvm::StringSet<> sources = sourcesOf(name, body);
  std::string advice;
  for (const Port &input : inputs)
    if (sources.contains(input.name))
      advice += "; make the model's input '" + input.name + "' a constant";
  if (!advice.empty())
    return {advice};
  // Then it comes from sizes, and any of the symbols may be among them.
  return adviseOnSymbols(inputs, [](auto &) { return true; });
}

} // namespace

Advice pinAdvice(StringRef problem, const onnx::GraphProto &body,
                 const std::vector<Port> &inputs) {
  for (StringRef pattern : {R"(the list [^[]*\[(.*)\] is known only at run)",
                            "the size (.*) must be a constant"})
    if (StringRef formula = capture(pattern, problem); !formula.empty())
      return adviseOnSymbols(inputs, [&](const std::string &symbol) {
        return mentions(formula, symbol);
      });
  StringRef name =
      capture(R"(input [0-9]+ \('(.*)'\) is known only at)", problem);
  return name.empty() ? Advice() : adviseOnValue(name, body, inputs);
}

} // namespace rlx::importer
