// One mapping from ops, types and attributes to JSON. The hash is that of the
// same mapping, so whatever is saved is also hashed, but for the names of
// nodes.

#include "dialect/Bodies.h"
#include "dialect/Model.h"
#include "dialect/saved/Canonical.h"
#include "dialect/saved/Forms.h"
#include "dialect/saved/JsonView.h"
#include "dialect/saved/Version.h"
#include "ir/Fail.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/JSON.h"

#include <nlohmann/json.hpp>

using llvm::StringRef;
using Json = nlohmann::ordered_json;

namespace rlx {
namespace {

Json tagged(StringRef tag, Json content) {
  Json object;
  object[tag.str()] = std::move(content);
  return object;
}

Json arrayOf(auto &&range, auto convert) {
  Json array = Json::array();
  for (const auto &item : range)
    array.push_back(convert(item));
  return array;
}

/// JSON holds only Unicode, and names need not be.
std::string escaped(StringRef text) {
  if (llvm::json::isUTF8(text) && !text.starts_with('\0'))
    return text.str();
  return '\0' + llvm::toHex(text, /*LowerCase=*/true);
}

std::string digestOf(StringRef bytes) {
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(bytes)),
                     /*LowerCase=*/true);
}

std::string textOf(mlir::Attribute attribute) {
  std::string text;
  llvm::raw_string_ostream(text) << attribute;
  return text;
}

/// What stands between the brackets of `#rlx.name<...>`.
std::string bodyOf(mlir::Attribute attribute) {
  return StringRef(textOf(attribute)).split('<').second.drop_back().str();
}

class Writer {
public:
  /// For the hash, floats are bits and weights are digests.
  Writer(const Canonical &model, bool forHash)
      : model(model), forHash(forHash) {}

  Json operation(mlir::Operation &op) {
    Json json = tagged("op", op.getName().getStringRef().str());
    if (StringRef node = nodeNameOf(op.getLoc()); !node.empty() && !forHash)
      json["node"] = escaped(node);
    if (op.getNumOperands())
      json["operands"] = arrayOf(
          op.getOperands(), [&](mlir::Value value) { return ids.at(value); });
    if (op.getNumResults())
      json["results"] = definitions(op.getResults());
    if (mlir::DictionaryAttr all = op.getAttrDictionary(); !all.empty())
      json["attributes"] = dictionary(all);
    for (mlir::Region &region : op.getRegions())
      json["regions"].push_back(block(region.front()));
    return json;
  }

private:
  Json block(mlir::Block &block) {
    Json json = tagged("arguments", definitions(block.getArguments()));
    Json &ops = json["ops"] = Json::array();
    for (mlir::Operation &op : block)
      ops.push_back(operation(op));
    return json;
  }

  Json definitions(mlir::ValueRange values) {
    return arrayOf(values, [&](mlir::Value value) {
      Json json =
          tagged("id", ids.try_emplace(value, ids.size()).first->second);
      json["type"] = type(value.getType());
      return json;
    });
  }

  Json dims(const Shape &sizes) {
    return arrayOf(sizes, [&](const Dim &size) {
      if (size.isConstant())
        return Json(size.value());
      return Json(bodyOf(DimsAttr::get(model.module().getContext(), {size})));
    });
  }

  Json type(mlir::Type tensor) {
    if (!isTensorType(tensor))
      unsupported("a value is no rlx tensor");
    Json &json = types[tensor];
    if (json.is_null()) {
      auto [dtype, shape] = typeOf(tensor);
      json["dtype"] = dtype == DType::Bool ? tagged(jsonName(dtype), "Native")
                                           : Json(jsonName(dtype));
      json["shape"] = dims(shape);
    }
    return json;
  }

  Json number(Scalar value) const {
    if (value.kind() == ScalarKind::Bool)
      return value.as<bool>();
    if (value.kind() == ScalarKind::Int)
      return value.as<int64_t>();
    if (value.kind() == ScalarKind::UInt)
      return value.bits();
    if (auto real = std::bit_cast<double>(value.bits());
        std::isfinite(real) && !forHash)
      return real;
    return "0x" + llvm::utohexstr(value.bits(), /*LowerCase=*/true, 16);
  }

  Json window(const Window &window) {
    Json json = tagged("kernel", window.kernel);
    json["strides"] = window.strides;
    json["dilations"] = window.dilations;
    json["before"] = dims(window.padBefore);
    json["after"] = dims(window.padAfter);
    return json;
  }

  Json tensor(mlir::Type tensorType, const Canonical::Weight &weight) {
    Json &json = tensors[&weight];
    if (json.is_null()) {
      StringRef bytes = bytesOf(weight.tensor);
      json["name"] = forHash ? digestOf(bytes) : weight.name;
      json["type"] = type(tensorType);
      if (!forHash)
        json["crc32"] = llvm::crc32(llvm::arrayRefFromStringRef(bytes));
    }
    return json;
  }

  Json signature(mlir::FunctionType function) {
    auto each = [&](mlir::Type tensor) { return type(tensor); };
    Json json = tagged("inputs", arrayOf(function.getInputs(), each));
    json["outputs"] = arrayOf(function.getResults(), each);
    return json;
  }

  Json dictionary(mlir::DictionaryAttr entries) {
    Json json = Json::object();
    for (mlir::NamedAttribute entry : entries)
      json[escaped(entry.getName())] = attribute(entry.getValue());
    return json;
  }

  Json attribute(mlir::Attribute any) {
    using mlir::dyn_cast;
    if (mlir::isa<mlir::UnitAttr>(any))
      return true;
    if (auto integer = dyn_cast<mlir::IntegerAttr>(any);
        integer && integer.getType().isSignlessInteger(64))
      return integer.getInt();
    if (auto text = dyn_cast<mlir::StringAttr>(any))
      return escaped(text);
    if (auto array = dyn_cast<mlir::ArrayAttr>(any))
      return arrayOf(array,
                     [&](mlir::Attribute item) { return attribute(item); });
    if (auto entries = dyn_cast<mlir::DictionaryAttr>(any))
      return tagged("Dictionary", dictionary(entries));
    if (auto list = dyn_cast<mlir::DenseI64ArrayAttr>(any))
      return tagged("Ints", list.asArrayRef().vec());
    if (auto callee = dyn_cast<mlir::FlatSymbolRefAttr>(any))
      return tagged("Function", escaped(callee.getValue()));
    if (auto held = dyn_cast<mlir::TypeAttr>(any))
      if (auto function = dyn_cast<mlir::FunctionType>(held.getValue()))
        return tagged("Signature", signature(function));
    if (const Canonical::Weight *weight = model.weightOf(any))
      return tagged("Tensor", tensor(mlir::cast<mlir::TypedAttr>(any).getType(),
                                     *weight));
    if (auto scalar = dyn_cast<ScalarAttr>(any))
      return tagged(scalarTags[static_cast<size_t>(scalar.getValue().kind())],
                    number(scalar.getValue()));
    if (auto sizes = dyn_cast<DimsAttr>(any))
      return tagged("Dims", dims(sizes.getValue()));
    if (auto slides = dyn_cast<WindowAttr>(any))
      return tagged("Window", window(slides.getValue()));
    if (mlir::isa<RlxDialect>(any.getDialect()))
      return tagged(any.getAbstractAttribute().getName(), bodyOf(any));
    return tagged("Mlir", textOf(any));
  }

  const Canonical &model;
  bool forHash;
  llvm::DenseMap<mlir::Value, unsigned> ids;
  llvm::DenseMap<mlir::Type, Json> types;
  llvm::DenseMap<const Canonical::Weight *, Json> tensors;
};

/// Callers cannot refer to the symbols that ops bind, so their names are
/// internal. Each gets its number, after a prefix that no other symbol has.
void numberBoundSymbols(mlir::ModuleOp module) {
  mlir::func::FuncOp function = modelFunction(module);
  std::string prefix = "#";
  for (const SymbolSource &source : symbolSources(function))
    while (source.name.starts_with(prefix))
      prefix += "#";
  std::map<std::string, Dim> numbers;
  DataSymbols bound(function);
  for (auto [index, name] : llvm::enumerate(bound.names))
    numbers[name] = Dim::symbol(prefix + std::to_string(index));
  if (!numbers.empty())
    replaceDims(module,
                [&](const Dim &size) { return size.substitute(numbers); });
}

} // namespace

std::string toJson(const Canonical &model) {
  Json json = tagged("format", "rlx");
  json["version"] = formatVersion;
  json["module"] = Writer(model, /*forHash=*/false).operation(*model.module());
  return json.dump(1) + "\n";
}

std::string structuralHash(mlir::ModuleOp model) {
  Canonical canonical(model);
  canonical.module()->removeAttr(metadataAttrName);
  numberBoundSymbols(canonical.module());
  return digestOf(Writer(canonical, /*forHash=*/true)
                      .operation(*canonical.module())
                      .dump());
}

} // namespace rlx
