#include "frontend/onnx/Walker.h"

#include "builder/Growth.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/NodeOrder.h"
#include "frontend/onnx/Repetition.h"
#include "frontend/onnx/Strings.h"
#include "ir/Limits.h"

#include "llvm/Support/SaveAndRestore.h"

namespace rlx::importer {
namespace {

/// Of graphs and functions inside each other.
constexpr int64_t maxDepth = 64;
/// Functions that call others twice would otherwise take exponential time.
constexpr int64_t maxNestedNodes = 1'000'000;

/// Ends a node that needs a value whose problem has been noted already.
struct IsBlocked {};

void checkNestedNodes(double count) {
  if (count > maxNestedNodes)
    exhausted("graphs and functions expand to more than {0} nodes",
              maxNestedNodes);
}

void checkUnblocked(const Items &items) {
  for (const Item &item : items)
    if (item.kind == Item::Blocked)
      throw IsBlocked();
}

} // namespace

Value tensorOf(const Item &item) {
  if (item.kind != Item::Tensor)
    invalid("expected a tensor, found {0}",
            item.kind == Item::Absent ? "nothing"
            : item.kind == Item::Map  ? "a map"
                                      : "a sequence");
  if (item.pool)
    unsupported("strings are not supported here");
  return item.tensor;
}

Item Call::tensor(size_t index) {
  if (index < inputs.size() && inputs[index].kind != Item::Tensor)
    tensorOf(inputs[index]);
  node.input(index);
  return inputs[index];
}

static bool holdsStrings(const onnx::TensorProto &tensor) {
  return tensor.data_type() == onnx::TensorProto::STRING;
}

const onnx::TensorProto *Call::stringsAttr(const char *attribute) {
  for (const onnx::AttributeProto &given : proto.attribute())
    if (given.name() == attribute && holdsStrings(given.t()) &&
        node.ignore(attribute))
      return &given.t();
  return nullptr;
}

const onnx::GraphProto &Call::body(const char *attribute) {
  node.ignore(attribute);
  for (const onnx::AttributeProto &given : proto.attribute())
    if (given.name() == attribute && given.has_g())
      return given.g();
  invalid("expected a graph as attribute '{0}'", attribute);
}

Items Call::inlined(const onnx::GraphProto &graph, const Items &arguments,
                    int64_t part) {
  llvm::SaveAndRestore outer(node.bets.site, node.bets.site.inner(part));
  Items results = walker.importGraph(graph, arguments, &scope);
  node.graph.setLocation(nodeName(proto));
  return results;
}

Walker::Walker(const ModelFile &file, Graph &graph, ShapeFolder &folder,
               Bets &bets, Caches &caches)
    : file(file), graph(graph), folder(folder), bets(bets), caches(caches),
      functions(file.model()) {
  addOpsets(file.model().opset_import(), opsets);
  // Opsets came with IR version 3.
  if (opsets.empty() && file.model().ir_version() < 3)
    opsets[""] = 1;
  if (opsets.empty())
    invalid("the model imports no opset; its file may be cut short");
  // ONNX Runtime's optimizer can add ops of its domain without importing it.
  opsets.try_emplace("com.microsoft", 1);
  opsets.try_emplace("ai.onnx.ml", newestMlOpset);
}

void Walker::attempt(const std::string &place,
                     llvm::function_ref<void()> action) {
  try {
    action();
    spend(0);
  } catch (const IsBlocked &) {
    return;
  } catch (const Exhausted &error) {
    if (depth > 0)
      throw;
    exhausted("{0}: {1}", place, error.what());
  } catch (const Error &error) {
    std::string message = place + ": " + error.what();
    if (error.kind() != Error::Kind::Unsupported)
      throw Error(error.kind(), message);
    problems.insert(message);
    spend(message.size());
  }
}

void Walker::spend(uint64_t bytes) {
  spentBytes += bytes;
  if (spentBytes + tensorBytesOf(graph) > file.allowance())
    exhausted("the model takes more than {0} bytes with its functions, loops "
              "and tensors written out",
              file.allowance());
}

void Walker::search(llvm::function_ref<void()> build) {
  bets.search(build, [&, known = problems.size()] {
    while (problems.size() > known)
      problems.pop_back();
  });
}

void Walker::defineInitializers(const onnx::GraphProto &body,
                                Scope &scope) const {
  for (const onnx::TensorProto &tensor : body.initializer())
    if (holdsStrings(tensor))
      scope.redefine(tensor.name(), {.strings = &tensor});
    else
      scope.redefine(tensor.name(),
                     {.read = [&] { return file.read(tensor); }});
  for (const onnx::SparseTensorProto &tensor : body.sparse_initializer())
    scope.redefine(tensor.values().name(),
                   {.read = [&] { return file.read(tensor); }});
}

Item Walker::lookUp(const std::string &name, Scope &scope) {
  Scope::Binding &binding = scope[name];
  if (binding.read) {
    binding.item = lastingConstant(graph, binding.read());
    binding.read = nullptr;
  }
  if (const onnx::TensorProto *strings = std::exchange(binding.strings, {}))
    binding.item = constantStrings(graph, *strings);
  spend(sizeof(Item) + sizeof(Value) * binding.item.elements.size());
  return binding.item;
}

Items Walker::importGraph(const onnx::GraphProto &body, const Items &arguments,
                          Scope *outer) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > maxDepth)
    exhausted("graphs and functions nest more than {0} deep", maxDepth);
  nestedNodes += body.node_size() + 1;
  checkNestedNodes(static_cast<double>(nestedNodes));
  spend(body.ByteSizeLong() +
        sizeof(Scope::Binding) *
            (body.input_size() + body.output_size() + body.initializer_size() +
             body.sparse_initializer_size()));
  Scope scope(outer);
  defineInitializers(body, scope);
  std::vector<std::string> names;
  for (const onnx::ValueInfoProto &input : body.input())
    if (!scope.defines(input.name()))
      names.push_back(input.name());
  if (names.size() != arguments.size())
    invalid("the graph '{0}' takes {1} input(s), but gets {2}", body.name(),
            names.size(), arguments.size());
  for (auto [name, argument] : llvm::zip(names, arguments))
    scope.define(name, {argument});
  importNodes(body, scope);
  Items results;
  for (const onnx::ValueInfoProto &output : body.output())
    results.push_back(lookUp(output.name(), scope));
  checkUnblocked(results);
  settlePresence(results);
  return results;
}

void Walker::importNodes(const onnx::GraphProto &body, Scope &scope) {
  for (auto [index, sorted] : llvm::enumerate(sortNodes(body))) {
    const onnx::NodeProto *node = sorted;
    llvm::SaveAndRestore outer(bets.site, bets.site.inner(int64_t(index)));
    auto found = opsets.find(domainName(node->domain()));
    if (found == opsets.end())
      invalid("node '{0}' ({1}): the model imports no opset for its domain",
              nodeName(*node), qualifiedOp(*node));
    int64_t opset = found->second;
    Items results;
    attempt(llvm::formatv("node '{0}' ({1}, opset {2})", nodeName(*node),
                          qualifiedOp(*node), opset),
            [&] { results = importNode(*node, opset, scope); });
    results.resize(node->output_size());
    for (auto [name, item] : llvm::zip(node->output(), results))
      if (!name.empty())
        scope.define(name, {item});
  }
}

Items Walker::callFunction(const onnx::FunctionProto &function,
                           const onnx::NodeProto &proto, Items inputs) {
  if (std::ssize(inputs) > function.input_size() ||
      proto.output_size() > function.output_size())
    invalid("the function has only {0} input(s) and {1} output(s)",
            function.input_size(), function.output_size());
  checkNestedNodes(functions.expandedNodes(function, maxDepth));
  for (const auto &entry : opsets)
    spend(sizeof(entry) + entry.first.size());
  inputs.resize(function.input_size(), Item::Absent);
  llvm::SaveAndRestore outerOpsets(opsets);
  addOpsets(function.opset_import(), opsets);
  return importGraph(
      expandCall(function, proto, std::bind_front(&Walker::spend, this)),
      inputs, nullptr);
}

/// Only the ops of optionals can leave to the run whether one holds something.
void Walker::settlePresence(Items &items) {
  for (Item &item : items)
    if (Value present = std::exchange(item.present, {});
        present && !bets.settle(flagOf(present), 1, [](int64_t holds) {
          return holds ? "the optional holds a value" : "the optional is empty";
        }))
      item = Item::Absent;
}

/// Works out a result that is arithmetic on sizes, and notes what any result
/// tells of its own.
Value Walker::settle(Value result, const Values &operands) {
  DType dtype = result.dtype();
  auto fits = [&](const Dim &element) {
    if (dtype == DType::I64 || dtype == DType::Bool)
      return true;
    int64_t most = dtype == DType::F32   ? 1 << 24
                   : dtype == DType::I32 ? INT32_MAX
                   : dtype == DType::U32 ? UINT32_MAX
                                         : int64_t{1} << 53;
    int64_t least = kindOf(dtype) == ScalarKind::UInt ? 0 : -most;
    std::string claim = llvm::formatv("a size is exact as {0}", name(dtype));
    return bets.isNonNegative(element - least, claim.c_str()) &&
           bets.isNonNegative(most - element, claim.c_str());
  };
  result = withShortSizes(folder.fold(result, operands, fits));
  for (const Dim &size : result.shape())
    folder.facts().addNonNegative(size);
  return result;
}

Items Walker::importNode(const onnx::NodeProto &proto, int64_t opset,
                         Scope &scope) {
  graph.setLocation(nodeName(proto));
  Items inputs;
  for (const std::string &name : proto.input())
    inputs.emplace_back(name.empty() ? Item::Absent : lookUp(name, scope));
  std::string op = qualifiedOp(proto);
  const Handler *handler = findHandler(proto);
  const CallHandler *callHandler = findStringHandler(proto, inputs);
  callHandler = callHandler ? callHandler : findCallHandler(proto);
  if (!handler && !callHandler) {
    if (const onnx::FunctionProto *function = functions.find(proto))
      return callFunction(*function, proto, inputs);
    unsupported("this op is not supported");
  }
  if (opset > newestOpset)
    unsupported("opsets after {0} are not supported", newestOpset);
  checkUnblocked(inputs);
  if (op == "Identity" && inputs.size() == 1 && !proto.input(0).empty() &&
      (inputs[0].kind != Item::Tensor || inputs[0].present))
    return inputs;
  if (op != "OptionalHasElement" && op != "OptionalGetElement")
    settlePresence(inputs);
  Value pool = callHandler && callHandler->takesStrings
                   ? Value()
                   : takeStrings(graph, op, inputs);
  Values operands;
  for (const Item &item : inputs)
    operands.push_back(item.kind == Item::Tensor ? item.tensor : Value());
  if (Value grown = pool ? Value() : caches.grow(graph, proto, operands))
    return {grown};

  Node node(proto, opset, operands, file, graph, folder, bets);
  Items results;
  if (callHandler) {
    Call call{node, proto, inputs, *this, scope};
    results = callHandler->import(call);
  } else {
    for (const Item &input : inputs)
      if (input.kind != Item::Absent)
        tensorOf(input);
    for (Value result : handler->import(node))
      results.emplace_back(result ? settle(result, operands) : result);
  }
  node.checkAllRead();
  results.resize(node.outputCount());
  for (auto [index, result] : llvm::enumerate(results))
    if (result.kind == Item::Blocked && node.wants(index))
      invalid("the op has no output {0}", index);
  if (pool)
    giveStrings(pool, results);
  return results;
}

} // namespace rlx::importer
