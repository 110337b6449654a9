#include "frontend/burn/Importer.h"

#include "frontend/burn/Operation.h"

#include "llvm/ADT/StringExtras.h"

namespace rlx::importer::burn {
namespace {

uint64_t idIn(const JsonView &id) { return id["value"].natural(); }

TensorType typeIn(const JsonView &tensor) {
  Ints sizes = Operation::countsIn(tensor["shape"]["dims"]);
  return {tensor["dtype"].dtype(), {sizes.begin(), sizes.end()}};
}

std::vector<uint64_t> idsIn(const JsonView &root, const char *key) {
  std::vector<uint64_t> ids;
  if (root.has(key))
    for (const JsonView &id : root[key].items())
      ids.push_back(idIn(id));
  return ids;
}

const Handlers *familyNamed(const std::string &name) {
  static const Handlers base = baseHandlers(), numeric = numericHandlers();
  static const std::map<std::string, Handlers> families{
      {"BaseFloat", base},          {"BaseInt", base},
      {"BaseBool", base},           {"NumericFloat", numeric},
      {"NumericInt", numeric},      {"Float", floatHandlers()},
      {"Int", intHandlers()},       {"Bool", boolHandlers()},
      {"Module", moduleHandlers()}, {"Activation", activationHandlers()}};
  auto found = families.find(name);
  return found == families.end() ? nullptr : &found->second;
}

llvm::SmallVector<const char *, 2> resultFields(const std::string &variant) {
  if (variant == "Rfft")
    return {"out_re", "out_im"};
  if (variant == "IRfft")
    return {"out_signal"};
  return {"out", "out_indices"};
}

} // namespace

/// The tensors that the operations have made so far.
class Stream {
public:
  Stream(Graph &graph, const BurnWeights &weights, const JsonView &root)
      : graph(graph), weights(weights) {
    for (uint64_t id : idsIn(root, "inputs"))
      declared.insert(id);
  }

  void append(size_t number, const JsonView &json) {
    auto [family, content] = json.variant();
    std::string name = family;
    try {
      if (family == "Init") {
        introduce(content["out"]);
      } else if (family == "Drop") {
        used.insert(idIn(content["id"]));
      } else if (family == "Custom") {
        unsupported("the custom op \"{0}\" is unsupported",
                    content["id"].string());
      } else {
        auto [variant, payload] =
            (content.isArray() ? content.items(2)[1] : content).variant();
        name += "." + variant;
        const Handlers *handlers = familyNamed(family);
        if (!handlers || !handlers->contains(variant))
          unsupported("the op is unsupported");
        graph.setLocation(llvm::formatv("{0} {1}", number, name));
        Operation op(graph, *this, payload);
        for (auto [value, field] :
             llvm::zip(handlers->at(variant)(op), resultFields(variant)))
          define(payload[field], value);
      }
    } catch (const Error &error) {
      throw Error(error.kind(), llvm::formatv("operation {0} ({1}): {2}",
                                              number, name, error.what()));
    }
  }

  Value read(const JsonView &tensor) {
    uint64_t id = idIn(tensor["id"]);
    if (!values.contains(id) && declared.contains(id))
      introduce(tensor);
    if (!values.contains(id))
      tensor.fail(llvm::formatv("no earlier operation makes tensor {0}", id));
    used.insert(id);
    return checked(tensor, values[id]);
  }

  std::vector<uint64_t> unused() const {
    std::vector<uint64_t> ids;
    for (const auto &[id, value] : values)
      if (!used.contains(id))
        ids.push_back(id);
    return ids;
  }

  void output(uint64_t id) {
    if (!values.contains(id))
      invalid("no operation makes the output {0}", id);
    graph.output(std::to_string(id), values[id]);
  }

  /// A key of another kind would quietly turn a weight into an input.
  void checkWeightKeys() const {
    for (const auto &[key, tensor] : weights)
      if (uint64_t id = 0; llvm::StringRef(key).getAsInteger(10, id) ||
                           key != std::to_string(id))
        invalid("the weights file has the key \"{0}\", which is no tensor id",
                key);
  }

private:
  static Value checked(const JsonView &tensor, Value value) {
    if (value.type() != typeIn(tensor))
      tensor.fail(llvm::formatv("tensor {0} is {1}, but the file says {2}",
                                idIn(tensor["id"]), value.type().str(),
                                typeIn(tensor).str()));
    return value;
  }

  void introduce(const JsonView &tensor) {
    std::string name = std::to_string(idIn(tensor["id"]));
    auto weight = weights.find(name);
    define(tensor, weight == weights.end() ? graph.input(name, typeIn(tensor))
                                           : graph.constant(weight->second));
  }

  void define(const JsonView &tensor, Value value) {
    uint64_t id = idIn(tensor["id"]);
    if (!values.emplace(id, checked(tensor, value)).second)
      tensor.fail(llvm::formatv("tensor {0} is made twice", id));
  }

  Graph &graph;
  const BurnWeights &weights;
  std::map<uint64_t, Value> values;
  /// A graph's inputs need no Init.
  std::set<uint64_t> declared, used;
};

Value Operation::read(const JsonView &tensor) { return stream.read(tensor); }

TensorType Operation::outType() const { return typeIn(payload["out"]); }
uint64_t Operation::outId() const { return idIn(payload["out"]["id"]); }

int64_t Operation::countIn(const JsonView &number) {
  if (number.integer() < 0)
    number.fail("expected a number that is not negative");
  return number.integer();
}

Ints Operation::countsIn(const JsonView &list) {
  Ints counts;
  for (const JsonView &item : list.isArray() ? list.items() : std::vector{list})
    counts.push_back(countIn(item));
  return counts;
}

size_t choice(const JsonView &json, std::initializer_list<const char *> names) {
  const auto *found = llvm::find(names, json.variant().first);
  if (found == names.end())
    json.fail("expected one of: " + llvm::join(names, ", "));
  return found - names.begin();
}

std::pair<Shape, Shape> paddingIn(const JsonView &json, int64_t rank) {
  Shape before, after;
  for (const JsonView &entry :
       json.isArray() ? json.items() : std::vector{json}) {
    std::vector<JsonView> ends =
        entry.isArray() ? entry.items(2) : std::vector{entry};
    before.emplace_back(Operation::countIn(ends.front()));
    after.emplace_back(Operation::countIn(ends.back()));
  }
  if (std::ssize(before) != rank)
    json.fail(llvm::formatv("expected {0} entries", rank));
  return {before, after};
}

std::pair<Value, Value> operandsOf(Operation &op) {
  Value lhs = op["lhs"], rhs = op["rhs"];
  if (lhs.rank() != rhs.rank())
    invalid("the ranks of {0} and {1} differ", str(lhs.shape()),
            str(rhs.shape()));
  return {lhs, rhs};
}

} // namespace rlx::importer::burn

rlx::Graph rlx::importBurn(const JsonView &root, const BurnWeights &weights,
                           std::vector<uint64_t> outputs) {
  using namespace importer::burn;
  Graph graph;
  Stream stream(graph, weights, root);
  stream.checkWeightKeys();
  for (auto [number, json] :
       llvm::enumerate((root.isArray() ? root : root["operations"]).items()))
    stream.append(number, json);
  graph.setLocation("");
  if (outputs.empty())
    outputs = root.has("outputs") ? idsIn(root, "outputs") : stream.unused();
  if (outputs.empty())
    invalid("the operations leave no output");
  for (uint64_t id : outputs)
    stream.output(id);
  return graph;
}
