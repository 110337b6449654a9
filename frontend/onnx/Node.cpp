#include "frontend/onnx/Node.h"

#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/NodeOrder.h"

using namespace rlx;
using namespace rlx::importer;
using onnx::AttributeProto;

Node::Node(const onnx::NodeProto &proto, int64_t opset,
           std::vector<Value> operands, const ModelFile &file, Graph &graph,
           ShapeFolder &folder, Bets &bets)
    : Composer(graph), graph(graph), opset(opset), folder(folder), bets(bets),
      proto(proto), file(file), operands(std::move(operands)),
      readInputs(proto.input_size()) {}

std::string Node::name() const { return nodeName(proto); }

bool Node::has(size_t index) const {
  return index < operands.size() && operands[index];
}

Value Node::input(size_t index) {
  if (!has(index))
    invalid("input {0} is missing", index);
  readInputs[index] = true;
  return operands[index];
}

Value Node::optionalInput(size_t index) {
  return has(index) ? input(index) : Value();
}

std::vector<Value> Node::inputs() {
  std::vector<Value> values{input(0)};
  while (values.size() < operands.size())
    values.push_back(input(values.size()));
  return values;
}

void Node::needsConstant(size_t index) const {
  unsupported("the value of input {0} ('{1}') is known only at run time", index,
              proto.input(static_cast<int>(index)));
}

Shape Node::dims(size_t index) {
  if (std::optional<Shape> values = folder.dims(input(index)))
    return *values;
  if (!isInteger(input(index).dtype()) || input(index).rank() > 1)
    invalid("expected a list of integers as input {0}, found {1}", index,
            input(index).type().str());
  return bindSizes(input(index));
}

bool Node::isRunTime(size_t index) {
  return has(index) && !folder.dims(input(index));
}

static void checkSingle(Value value, size_t index) {
  if (product(value.shape()) != 1)
    invalid("expected one element in input {0}, found {1}", index,
            value.type().str());
}

Dim Node::dim(size_t index) {
  checkSingle(input(index), index);
  return dims(index).front();
}

Ints Node::ints(size_t index) {
  Shape values = dims(index);
  if (!isStatic(values))
    needsConstant(index);
  return staticSizes(values);
}

Scalar Node::scalar(size_t index) {
  checkSingle(input(index), index);
  if (Tensor tensor = folder.constant(input(index)))
    return tensor.get(0);
  needsConstant(index);
}

std::optional<Scalar> Node::literal(size_t index) {
  return folder.literal(input(index));
}

const AttributeProto *Node::attribute(const char *name) {
  readAttributes.insert(name);
  for (const AttributeProto &candidate : proto.attribute())
    if (candidate.name() == name)
      return &candidate;
  return nullptr;
}

template <typename T>
std::optional<T> Node::find(const char *name) {
  const AttributeProto *found = attribute(name);
  if (!found)
    return std::nullopt;
  auto expect = [&](AttributeProto::AttributeType type) {
    // The first version of the format gave attributes no type.
    if (found->has_type() && found->type() != type)
      invalid("expected attribute '{0}' to be {1}, found {2}", name,
              AttributeProto::AttributeType_Name(type),
              AttributeProto::AttributeType_Name(found->type()));
    return found;
  };
  if constexpr (std::is_same_v<T, int64_t>)
    return expect(AttributeProto::INT)->i();
  else if constexpr (std::is_same_v<T, double>)
    return expect(AttributeProto::FLOAT)->f();
  else if constexpr (std::is_same_v<T, std::string>)
    return expect(AttributeProto::STRING)->s();
  else if constexpr (std::is_same_v<T, Ints>)
    return T(expect(AttributeProto::INTS)->ints().begin(), found->ints().end());
  else if constexpr (std::is_same_v<T, std::vector<float>>)
    return T(expect(AttributeProto::FLOATS)->floats().begin(),
             found->floats().end());
  else if constexpr (std::is_same_v<T, std::vector<std::string>>)
    return T(expect(AttributeProto::STRINGS)->strings().begin(),
             found->strings().end());
  else if (found->has_sparse_tensor())
    return file.read(found->sparse_tensor());
  else
    return file.read(expect(AttributeProto::TENSOR)->t());
}

template std::optional<int64_t> Node::find(const char *);
template std::optional<double> Node::find(const char *);
template std::optional<std::string> Node::find(const char *);
template std::optional<Ints> Node::find(const char *);
template std::optional<std::vector<float>> Node::find(const char *);
template std::optional<std::vector<std::string>> Node::find(const char *);
template std::optional<Tensor> Node::find(const char *);

int64_t Node::attr(const char *name, int fallback) {
  return find<int64_t>(name).value_or(fallback);
}

double Node::attr(const char *name, double fallback) {
  return find<double>(name).value_or(static_cast<float>(fallback));
}

bool Node::flag(const char *name, bool fallback) {
  return find<int64_t>(name).value_or(fallback) != 0;
}

std::string Node::choice(const char *name,
                         std::initializer_list<const char *> options) {
  std::string value = find<std::string>(name).value_or("");
  if (value.empty())
    return *options.begin();
  if (!llvm::is_contained(options, value))
    invalid("expected attribute '{0}' to be one of {1}, found '{2}'", name,
            llvm::make_range(options.begin(), options.end()), value);
  return value;
}

std::optional<DType> Node::findType(const char *name) {
  const AttributeProto *found = attribute(name);
  if (!found)
    return std::nullopt;
  // Before opset 6, Cast spelled out the type's name.
  onnx::TensorProto::DataType named{};
  if (onnx::TensorProto::DataType_Parse(found->s(), &named))
    return elementType(named);
  return elementType(attr<int64_t>(name));
}

bool Node::ignore(const char *name) { return attribute(name) != nullptr; }

std::optional<Shape> Node::list(const char *name, size_t index, int64_t since) {
  if (opset >= since)
    return has(index) ? std::optional(dims(index)) : std::nullopt;
  if (std::optional<Ints> values = find<Ints>(name))
    return Shape(values->begin(), values->end());
  return std::nullopt;
}

std::optional<Ints> Node::axes(size_t index, int64_t since, int64_t rank) {
  std::optional<Shape> values = list("axes", index, since);
  if (!values)
    return std::nullopt;
  Ints distinct;
  for (int64_t axis : staticSizes(*values))
    if (!llvm::is_contained(distinct, normalizeAxis(axis, rank)))
      distinct.push_back(normalizeAxis(axis, rank));
  return distinct;
}

size_t Node::outputCount() const { return proto.output_size(); }

bool Node::wants(size_t output) const {
  return output < outputCount() &&
         !proto.output(static_cast<int>(output)).empty();
}

void Node::checkAllRead() const {
  for (size_t index = 0; index < operands.size(); ++index)
    if (has(index) && !readInputs[index])
      invalid("the op takes no input {0}", index);
  for (const AttributeProto &given : proto.attribute())
    if (!readAttributes.contains(given.name()) &&
        (opset >= 6 || given.name() != "consumed_inputs"))
      unsupported("attribute '{0}' is unknown", given.name());
}
