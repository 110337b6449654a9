#include "dialect/saved/Canonical.h"

#include "dialect/Bodies.h"
#include "dialect/Model.h"
#include "dialect/Weights.h"
#include "ir/Fail.h"

#include "mlir/IR/BuiltinDialect.h"

namespace rlx {
namespace {

using mlir::func::FuncOp;
using Replacements = llvm::DenseMap<mlir::Attribute, mlir::Attribute>;

/// Part of the saved forms, so it does not follow the builder's own limit.
constexpr int64_t maxInlineElements = 64;

void replaceAttributes(mlir::ModuleOp module, const Replacements &changes) {
  mlir::AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](mlir::Attribute attribute)
          -> mlir::AttrTypeReplacer::ReplaceFnResult<mlir::Attribute> {
        if (mlir::Attribute replacement = changes.lookup(attribute))
          return std::pair(replacement, mlir::WalkResult::skip());
        return std::nullopt;
      });
  replacer.recursivelyReplaceElementsIn(module);
}

void numberFunctions(mlir::ModuleOp module, FuncOp model) {
  Replacements calls;
  for (auto [index, function] : llvm::enumerate(functionsOf(model))) {
    auto old = mlir::FlatSymbolRefAttr::get(function.getSymNameAttr());
    function.setSymName(index ? "body" + std::to_string(index - 1) : "main");
    calls[old] = mlir::FlatSymbolRefAttr::get(function.getSymNameAttr());
    function->moveBefore(module.getBody(), module.getBody()->end());
  }
  replaceAttributes(module, calls);
  module.removeSymNameAttr();
  model.setPublic();
}

void namePorts(FuncOp model) {
  mlir::Builder builder(model.getContext());
  for (unsigned i = 0; i < model.getNumArguments(); ++i)
    model.setArgAttr(i, nameAttrName,
                     builder.getStringAttr(inputName(model, i)));
  for (unsigned i = 0; i < model.getNumResults(); ++i)
    model.setResultAttr(i, nameAttrName,
                        builder.getStringAttr(outputName(model, i)));
}

/// Leaves each of the dialect's ops its node's name, and no other location.
void keepNodeNames(mlir::ModuleOp module) {
  // A name is written for each op, and a node may have thousands.
  constexpr size_t maxNameBytes = 512;
  mlir::Builder builder(module);
  mlir::Location nowhere = builder.getUnknownLoc();
  module.walk([&](mlir::Operation *op) {
    llvm::StringRef name = nodeNameOf(op->getLoc());
    size_t end = std::min(name.size(), maxNameBytes);
    // The cut splits no character of UTF-8, which has up to four bytes.
    while (end < name.size() && end > maxNameBytes - 3 &&
           (name[end] & 0xc0) == 0x80)
      --end;
    if (name.empty() || !mlir::isa<RlxDialect>(op->getDialect()))
      op->setLoc(nowhere);
    else
      op->setLoc(
          mlir::NameLoc::get(builder.getStringAttr(name.substr(0, end))));
  });
  module.walk([&](mlir::Block *block) {
    for (mlir::BlockArgument argument : block->getArguments())
      argument.setLoc(nowhere);
  });
}

std::vector<mlir::ElementsAttr> tensorsIn(mlir::ModuleOp module) {
  std::vector<mlir::ElementsAttr> found;
  mlir::AttrTypeWalker walker;
  walker.addWalk([&](mlir::ElementsAttr tensor) { found.push_back(tensor); });
  module.walk<mlir::WalkOrder::PreOrder>(
      [&](mlir::Operation *op) { walker.walk(op->getAttrDictionary()); });
  for (mlir::ElementsAttr tensor : found)
    if (!isTensorType(tensor.getType()) ||
        !mlir::isa<mlir::DenseElementsAttr, mlir::DenseResourceElementsAttr>(
            tensor))
      unsupported("an attribute holds elements that are no dense rlx tensor");
  return found;
}

} // namespace

Canonical::Canonical(mlir::ModuleOp model, bool withWeights)
    : copy(model.clone()) {
  FuncOp function = modelFunction(*copy);
  numberFunctions(*copy, function);
  namePorts(function);
  keepNodeNames(*copy);
  numberWeights(withWeights);
}

void Canonical::numberWeights(bool withWeights) {
  mlir::MLIRContext *context = copy->getContext();
  Replacements changes;
  // Ordered, as a comparison ends at the first byte that differs.
  std::map<std::pair<const void *, llvm::StringRef>, mlir::Attribute> seen;
  for (mlir::ElementsAttr original : tensorsIn(*copy)) {
    auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(original);
    bool absent =
        !withWeights && resource && !resource.getRawHandle().getBlob();
    Tensor tensor = absent ? Tensor() : toTensor(original);
    mlir::ShapedType type = original.getShapedType();
    auto key = absent
                   ? std::pair(original.getAsOpaquePointer(), llvm::StringRef())
                   : std::pair(type.getAsOpaquePointer(), bytesOf(tensor));
    if (auto equal = seen.find(key); equal != seen.end()) {
      changes[original] = equal->second;
      continue;
    }
    std::string name = "w" + std::to_string(tensors.size());
    mlir::Attribute replacement;
    if (!absent && tensor.size() <= maxInlineElements) {
      replacement = toAttribute(context, tensor);
    } else {
      auto &entry = blobs.insert(name);
      if (withWeights)
        entry.setBlob(mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
            {key.second.data(), key.second.size()}, weightAlignment));
      replacement = mlir::DenseResourceElementsAttr::get(
          type, {&entry, context->getLoadedDialect<mlir::BuiltinDialect>()});
    }
    changes[original] = seen[key] = replacement;
    positions[replacement] = tensors.size();
    tensors.push_back({name, tensor});
  }
  replaceAttributes(*copy, changes);
}

const Canonical::Weight *Canonical::weightOf(mlir::Attribute attribute) const {
  auto found = positions.find(attribute);
  return found == positions.end() ? nullptr : &tensors[found->second];
}

} // namespace rlx
