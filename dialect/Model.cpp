#include "dialect/Model.h"
#include "dialect/Bodies.h"
#include "dialect/saved/Version.h"
#include "ir/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace rlx {
namespace {

void checkPorts(mlir::func::FuncOp function) {
  llvm::StringSet<> names;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    std::string name = inputName(function, index);
    if (!isTensorType(type))
      invalid("input \"{0}\" is not a tensor that names its dynamic sizes in "
              "#rlx.dims",
              name);
    if (!names.insert(name).second)
      invalid("two inputs are named \"{0}\"", name);
    mlir::Attribute fallback = function.getArgAttr(index, defaultAttrName);
    if (fallback &&
        !(mlir::isa<mlir::DenseElementsAttr, mlir::DenseResourceElementsAttr>(
              fallback) &&
          mlir::cast<mlir::ElementsAttr>(fallback).getType() == type))
      invalid("the default of input \"{0}\" does not have its type", name);
    if (fallback && !isStatic(typeOf(type).shape))
      invalid("input \"{0}\" has a default, so its sizes must be constants",
              name);
  }
}

std::string nameOr(mlir::StringAttr name, const char *prefix, unsigned index) {
  return name ? name.str() : prefix + std::to_string(index);
}

} // namespace

std::unique_ptr<mlir::MLIRContext> makeContext() {
  auto context = std::make_unique<mlir::MLIRContext>(
      mlir::MLIRContext::Threading::DISABLED);
  addBytecodeVersion(*context->getOrLoadDialect<RlxDialect>());
  context->printOpOnDiagnostic(false);
  return context;
}

mlir::func::FuncOp modelFunction(mlir::ModuleOp module) {
  auto &ops = module.getBody()->getOperations();
  auto isInPlace = [&](mlir::Operation &op) {
    auto function = mlir::dyn_cast<mlir::func::FuncOp>(op);
    return function && function.getBody().hasOneBlock() &&
           function.isPrivate() == (&op != &ops.front());
  };
  if (ops.empty() || !llvm::all_of(ops, isInPlace))
    invalid("a model is a module that holds one function, of one block, and "
            "then the private bodies of its branches and loops");
  auto function = mlir::cast<mlir::func::FuncOp>(ops.front());
  mlir::Operation *foreign = nullptr;
  module.getBody()->walk([&](mlir::Operation *op) {
    if (op->getParentOp() != module &&
        !mlir::isa_and_present<RlxDialect>(op->getDialect()) &&
        !mlir::isa<mlir::func::ReturnOp>(op))
      foreign = op;
  });
  if (foreign)
    invalid("{0}: {1} is not an op of the rlx dialect",
            describe(foreign->getLoc()), foreign->getName().getStringRef());
  for (auto each : module.getOps<mlir::func::FuncOp>())
    if (!mlir::isa<mlir::func::ReturnOp>(each.front().back()))
      invalid("the function \"{0}\" does not end with a return",
              each.getName());
  checkPorts(function);
  checkBodiesAndSymbols(function);
  return function;
}

std::string inputName(mlir::func::FuncOp function, unsigned index) {
  return nameOr(
      function.getArgAttrOfType<mlir::StringAttr>(index, nameAttrName),
      "input_", index);
}

std::string outputName(mlir::func::FuncOp function, unsigned index) {
  return nameOr(
      function.getResultAttrOfType<mlir::StringAttr>(index, nameAttrName),
      "output_", index);
}

std::vector<SymbolSource> symbolSources(mlir::func::FuncOp function) {
  std::vector<SymbolSource> sources;
  llvm::StringSet<> seen;
  for (unsigned input = 0; input < function.getNumArguments(); ++input)
    for (auto [axis, size] :
         llvm::enumerate(shapeOf(function.getArgument(input))))
      if (auto name = size.symbolName(); name && seen.insert(*name).second)
        sources.push_back({*name, input, axis});
  return sources;
}

mlir::Location standInFor(mlir::MLIRContext *context, const llvm::Twine &name) {
  // A node's name has no other inside it.
  auto text = mlir::StringAttr::get(context, name);
  return mlir::NameLoc::get(text, mlir::NameLoc::get(text));
}

llvm::StringRef nodeNameOf(mlir::Location location) {
  auto node = location->findInstanceOf<mlir::NameLoc>();
  return node && !mlir::isa<mlir::NameLoc>(node.getChildLoc())
             ? node.getName().strref()
             : "";
}

std::string describe(mlir::Location location) {
  if (auto node = location->findInstanceOf<mlir::NameLoc>())
    return node.getName().str();
  if (auto place = location->findInstanceOf<mlir::FileLineColLoc>())
    return llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(),
                         place.getLine(), place.getColumn());
  return "";
}

std::string placed(mlir::Location location, const std::string &message) {
  std::string place = describe(location);
  if (location->findInstanceOf<mlir::NameLoc>())
    place = "node \"" + place + "\"";
  return place.empty() ? message : place + ": " + message;
}

void blame(mlir::Location location, llvm::function_ref<void()> action) {
  try {
    action();
  } catch (const Error &error) {
    rethrowAs(error, placed(location, error.what()));
  }
}

void replaceDims(mlir::Operation *root,
                 llvm::function_ref<Dim(const Dim &)> replace) {
  mlir::MLIRContext *context = root->getContext();
  auto replaceAll = [&](Shape dims) {
    for (Dim &dim : dims)
      dim = replace(dim);
    return dims;
  };
  // The replacer calls back through MLIR, so an error waits until it is done.
  std::exception_ptr failure;
  auto guarded = [&](auto original, auto rebuild) {
    decltype(original) result = original;
    try {
      result = rebuild();
    } catch (const Error &) {
      failure = failure ? failure : std::current_exception();
    }
    return std::pair(result, mlir::WalkResult::skip());
  };
  mlir::AttrTypeReplacer replacer;
  replacer.addReplacement([&](DimsAttr dims) {
    return guarded(mlir::Attribute(dims), [&] {
      return DimsAttr::get(context, replaceAll(dims.getValue()));
    });
  });
  replacer.addReplacement([&](WindowAttr attribute) {
    return guarded(mlir::Attribute(attribute), [&] {
      Window window = attribute.getValue();
      window.padBefore = replaceAll(window.padBefore);
      window.padAfter = replaceAll(window.padAfter);
      return WindowAttr::get(context, window);
    });
  });
  replacer.addReplacement([&](mlir::RankedTensorType tensor) {
    return guarded(mlir::Type(tensor), [&] {
      if (!tensor.getEncoding() || !isTensorType(tensor))
        return tensor;
      TensorType type = typeOf(tensor);
      return toMlir(context, {type.dtype, replaceAll(type.shape)});
    });
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  if (failure)
    std::rethrow_exception(failure);
}

void throwOnFailure(mlir::MLIRContext &context, Error::Kind kind,
                    llvm::function_ref<mlir::LogicalResult()> action) {
  std::vector<std::string> messages;
  bool isPastLimit = false;
  mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &found) {
    if (found.getSeverity() != mlir::DiagnosticSeverity::Error)
      return;
    messages.push_back(placed(found.getLocation(), found.str()));
    if (const auto &thrown = found.getMetadata(); thrown.size() == 2) {
      kind = static_cast<Error::Kind>(thrown[0].getAsUnsigned());
      isPastLimit = thrown[1].getAsUnsigned();
    }
  });
  if (succeeded(action()))
    return;
  if (isPastLimit)
    throw PastLimit(kind, llvm::join(messages, "\n"));
  throw Error(kind, llvm::join(messages, "\n"));
}

mlir::LogicalResult emitOnThrow(mlir::Location location,
                                llvm::function_ref<void()> action) {
  auto emit = [&](const char *message, Error::Kind kind, bool isPastLimit) {
    mlir::InFlightDiagnostic diagnostic =
        mlir::emitError(location, std::string(message));
    auto &thrown = diagnostic.getUnderlyingDiagnostic()->getMetadata();
    thrown.emplace_back(static_cast<unsigned>(kind));
    thrown.emplace_back(static_cast<unsigned>(isPastLimit));
    return mlir::failure();
  };
  try {
    reportingOutOfMemory(action);
    return mlir::success();
  } catch (const PastLimit &error) {
    return emit(error.what(), error.kind(), /*isPastLimit=*/true);
  } catch (const Error &error) {
    return emit(error.what(), error.kind(), /*isPastLimit=*/false);
  } catch (const std::exception &error) {
    return emit(error.what(), Error::Kind::Internal, /*isPastLimit=*/false);
  }
}

} // namespace rlx
