#include "dialect/Model.h"
#include "dialect/Weights.h"
#include "dialect/saved/Canonical.h"
#include "dialect/saved/Forms.h"
#include "dialect/saved/JsonView.h"
#include "dialect/saved/Safetensors.h"
#include "dialect/saved/Version.h"
#include "ir/Fail.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"

namespace rlx {
namespace {

/// Runs `action`, and adds the place of `json` to an Error that it throws.
auto at(const JsonView &json, auto action) {
  try {
    return action();
  } catch (const Error &error) {
    throw Error(error.kind(), json.place() + ": " + error.what());
  }
}

std::vector<JsonView> optionalItems(const JsonView &json, const char *key) {
  return json.has(key) ? json[key].items() : std::vector<JsonView>();
}

class Reader {
public:
  Reader(mlir::MLIRContext &context,
         llvm::function_ref<Tensor(const std::string &)> weight)
      : context(context), builder(&context), weight(weight) {}

  using Scope = std::map<uint64_t, mlir::Value>;

  mlir::Operation *append(mlir::Block &block, const JsonView &json,
                          Scope &scope) {
    json.allowOnly(
        {"op", "node", "operands", "results", "attributes", "regions"});
    auto name =
        mlir::RegisteredOperationName::lookup(json["op"].string(), &context);
    if (!name)
      json.fail("the op \"" + json["op"].string() + "\" is unknown");
    mlir::OperationState state(locate(json), *name);
    for (const JsonView &id : optionalItems(json, "operands")) {
      auto found = scope.find(id.natural());
      if (found == scope.end())
        id.fail("nothing earlier in the region defines the value " +
                std::to_string(id.natural()));
      state.addOperands(found->second);
    }
    std::vector<JsonView> results = optionalItems(json, "results"),
                          regions = optionalItems(json, "regions");
    for (const JsonView &result : results)
      state.addTypes(type(result["type"]));
    for (size_t i = 0; i < regions.size(); ++i)
      state.addRegion();
    mlir::Operation *op = mlir::Operation::create(state);
    block.push_back(op);
    if (json.has("attributes"))
      setAttributes(op, json["attributes"]);
    for (auto [region, content] : llvm::zip(op->getRegions(), regions))
      fill(region.emplaceBlock(), content);
    for (auto [result, value] : llvm::zip(results, op->getResults()))
      define(scope, result, value);
    return op;
  }

private:
  void fill(mlir::Block &block, const JsonView &json) {
    json.allowOnly({"arguments", "ops"});
    // No region reads a value from outside itself.
    Scope scope;
    for (const JsonView &argument : optionalItems(json, "arguments"))
      define(scope, argument,
             block.addArgument(type(argument["type"]), locate(argument)));
    for (const JsonView &op : json["ops"].items())
      append(block, op, scope);
    if (!mlir::isa<mlir::ModuleOp>(block.getParentOp()) &&
        !block.mightHaveTerminator())
      json.fail("the region does not end with a return or a yield");
  }

  mlir::Location locate(const JsonView &json) {
    if (json.has("node"))
      if (mlir::StringAttr name =
              unescaped(json["node"].string(), json["node"]);
          !name.empty())
        return mlir::NameLoc::get(name);
    return standInFor(&context, json.place());
  }

  static void define(Scope &scope, const JsonView &json, mlir::Value value) {
    json.allowOnly({"id", "type"});
    if (!scope.emplace(json["id"].natural(), value).second)
      json.fail("an earlier value has the same id");
  }

  void setAttributes(mlir::Operation *op, const JsonView &json) {
    mlir::DictionaryAttr entries = dictionary(json);
    op->setAttrs(entries);
    // An op drops a value of the wrong kind without a word.
    for (mlir::NamedAttribute entry : entries)
      if (op->getAttr(entry.getName()) != entry.getValue())
        json.fail("\"" + entry.getName().str() + "\" is of the wrong kind");
  }

  mlir::StringAttr unescaped(llvm::StringRef text, const JsonView &json) {
    std::string bytes = text.str();
    if (text.starts_with('\0') && !llvm::tryGetFromHex(text.substr(1), bytes))
      json.fail("expected hexadecimal digits after \\u0000");
    return builder.getStringAttr(bytes);
  }

  mlir::Attribute parsed(const std::string &text, const JsonView &json) {
    mlir::Attribute &known = texts[text];
    if (!known)
      known = at(json, [&] { return attributeFromText(context, text); });
    return known;
  }

  Shape dims(const JsonView &json) {
    Shape sizes;
    for (const JsonView &size : json.items()) {
      Shape one = size.isString()
                      ? mlir::cast<DimsAttr>(
                            parsed("#rlx.dims<" + size.string() + ">", size))
                            .getValue()
                      : Shape{size.integer()};
      if (one.size() != 1)
        size.fail("expected one size");
      sizes.push_back(one[0]);
    }
    return sizes;
  }

  mlir::Type type(const JsonView &json) {
    json.allowOnly({"dtype", "shape"});
    TensorType tensor{json["dtype"].dtype(), dims(json["shape"])};
    return at(json, [&] { return toMlir(&context, tensor); });
  }

  llvm::SmallVector<mlir::Type> types(const JsonView &json) {
    return llvm::map_to_vector(
        json.items(), [&](const JsonView &item) { return type(item); });
  }

  mlir::Attribute tensor(const JsonView &json) {
    json.allowOnly({"name", "type", "crc32"});
    const std::string &name = json["name"].string();
    mlir::Type stated = type(json["type"]);
    mlir::Attribute &known = tensors[name][stated];
    if (known)
      return known;
    Tensor stored = at(json, [&] { return weight(name); });
    TensorType wanted = typeOf(stated);
    if (stored.type() != TensorType{storedAs(wanted.dtype), wanted.shape})
      json.fail(llvm::formatv("the weights \"{0}\" are {1}, not {2}", name,
                              stored.type().str(), wanted.str()));
    if (json.has("crc32") &&
        json["crc32"].natural() !=
            llvm::crc32(llvm::arrayRefFromStringRef(bytesOf(stored))))
      json.fail("the weights \"" + name +
                "\" do not match their crc32: the weights file is damaged, or "
                "belongs to another model");
    return known = toAttribute(
               &context,
               Tensor::borrow(wanted.dtype, stored.shape(), stored.data(),
                              std::make_shared<Tensor>(stored)));
  }

  mlir::Attribute window(const JsonView &json) {
    json.allowOnly({"kernel", "strides", "dilations", "before", "after"});
    return WindowAttr::get(
        &context, {json["kernel"].integers(), json["strides"].integers(),
                   json["dilations"].integers(), dims(json["before"]),
                   dims(json["after"])});
  }

  mlir::DictionaryAttr dictionary(const JsonView &json) {
    llvm::SmallVector<mlir::NamedAttribute> entries;
    llvm::SmallDenseSet<mlir::StringAttr> names;
    for (const auto &[key, value] : json.members()) {
      mlir::StringAttr name = unescaped(key, json);
      if (name.empty() || !names.insert(name).second)
        json.fail("a key is empty or repeated");
      entries.emplace_back(name, attribute(value));
    }
    return builder.getDictionaryAttr(entries);
  }

  mlir::Attribute attribute(const JsonView &json) {
    if (json.isBool() && json.boolean())
      return builder.getUnitAttr();
    if (json.isString())
      return unescaped(json.string(), json);
    if (json.isArray())
      return builder.getArrayAttr(llvm::map_to_vector(
          json.items(), [&](const JsonView &item) { return attribute(item); }));
    if (!json.isObject())
      return builder.getI64IntegerAttr(json.integer());
    auto [tag, content] = json.variant();
    if (llvm::is_contained(scalarTags, tag))
      return ScalarAttr::get(&context, json.scalar());
    if (tag == "Dictionary")
      return dictionary(content);
    if (tag == "Ints")
      return builder.getDenseI64ArrayAttr(content.integers());
    if (tag == "Function")
      return mlir::FlatSymbolRefAttr::get(unescaped(content.string(), content));
    if (tag == "Signature")
      return mlir::TypeAttr::get(builder.getFunctionType(
          types(content["inputs"]), types(content["outputs"])));
    if (tag == "Tensor")
      return tensor(content);
    if (tag == "Dims")
      return DimsAttr::get(&context, dims(content));
    if (tag == "Window")
      return window(content);
    if (tag == "Mlir")
      return parsed(content.string(), content);
    if (!tag.starts_with("rlx."))
      json.fail("the kind of attribute \"" + tag + "\" is unknown");
    return parsed("#" + tag + "<" + content.string() + ">", content);
  }

  mlir::MLIRContext &context;
  mlir::Builder builder;
  llvm::function_ref<Tensor(const std::string &)> weight;
  llvm::StringMap<mlir::Attribute> texts;
  llvm::StringMap<llvm::DenseMap<mlir::Type, mlir::Attribute>> tensors;
};

} // namespace

OwnedModule fromJson(mlir::MLIRContext &context, const JsonView &root,
                     llvm::function_ref<Tensor(const std::string &)> weight) {
  if (root["format"].string() != "rlx")
    root["format"].fail("expected \"rlx\"");
  uint64_t version = root["version"].natural();
  checkVersion(version);
  root.allowOnly({"$schema", "format", "version", "module"});
  JsonView top = root["module"];
  if (top["op"].string() != mlir::ModuleOp::getOperationName())
    top["op"].fail("expected \"builtin.module\"");
  top["regions"].items(1);

  mlir::Block holder;
  Reader::Scope scope;
  mlir::Operation *op = Reader(context, weight).append(holder, top, scope);
  op->remove();
  OwnedModule module(mlir::cast<mlir::ModuleOp>(op));
  upgrade(*module, version);
  checkLoaded(*module);
  return module;
}

} // namespace rlx
