#include "codegen/Reproducer.h"

#include "codegen/Passes.h"
#include "codegen/llvm/Jit.h"
#include "codegen/llvm/Objects.h"
#include "dialect/Weights.h"
#include "ir/Fail.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Host.h"

#include <random>
#include <unistd.h>

namespace rlx {

#define GEN_PASS_DEF_INVENTWEIGHTS
#define GEN_PASS_DEF_RUNLLVM
#include "codegen/Passes.h.inc"

namespace {

namespace fs = llvm::sys::fs;
using Replacements = llvm::DenseMap<mlir::Attribute, mlir::Attribute>;

constexpr llvm::StringLiteral filePrefix = "rlx-reproducer-";
/// A server may meet one fault again and again.
constexpr size_t maxFiles = 8;
constexpr int64_t maxWeightBytes = 4'000'000;

std::vector<mlir::ElementsAttr> tensorsIn(mlir::Operation *root) {
  std::vector<mlir::ElementsAttr> tensors;
  mlir::AttrTypeWalker walker;
  walker.addWalk([&](mlir::ElementsAttr tensor) { tensors.push_back(tensor); });
  root->walk(
      [&](mlir::Operation *op) { walker.walk(op->getAttrDictionary()); });
  return tensors;
}

void replace(mlir::Operation *root, const Replacements &changes) {
  mlir::AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](mlir::Attribute attribute) -> std::optional<mlir::Attribute> {
        if (mlir::Attribute replacement = changes.lookup(attribute))
          return replacement;
        return std::nullopt;
      });
  replacer.recursivelyReplaceElementsIn(root);
}

/// Passes decide by the values of small tensors, so those are the ones to stay.
void omitLargestWeights(mlir::ModuleOp module) {
  auto bytesOf = [](mlir::ElementsAttr tensor) {
    return tensor.getNumElements() *
           static_cast<int64_t>(byteSize(typeOf(tensor.getType()).dtype));
  };
  std::vector<mlir::ElementsAttr> tensors = tensorsIn(module);
  std::ranges::sort(tensors, {}, bytesOf);
  auto &resources = mlir::DenseResourceElementsHandle::getManagerInterface(
      module.getContext());
  Replacements changes;
  int64_t total = 0;
  for (mlir::ElementsAttr tensor : tensors) {
    total += bytesOf(tensor);
    if (total > maxWeightBytes)
      changes[tensor] = mlir::DenseResourceElementsAttr::get(
          tensor.getShapedType(),
          resources.insert("omitted" + std::to_string(changes.size())));
  }
  replace(module, changes);
}

struct InventWeights : impl::InventWeightsBase<InventWeights> {
  void run(mlir::func::FuncOp function) override {
    std::mt19937 random;
    Replacements changes;
    for (mlir::ElementsAttr weights : tensorsIn(function)) {
      auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(weights);
      if (!resource || resource.getRawHandle().getBlob())
        continue;
      TensorType type = typeOf(weights.getType());
      Tensor tensor(type.dtype, staticSizes(type.shape));
      for (int64_t position = 0; position < tensor.size(); ++position)
        tensor.set(position,
                   isFloat(type.dtype)
                       ? Scalar(static_cast<double>(random() % 4096 + 1) / 4096)
                       : Scalar(random() % 2));
      changes[weights] = toAttribute(function.getContext(), tensor);
    }
    replace(function, changes);
  }
};

struct RunLLVM : impl::RunLLVMBase<RunLLVM> {
  using RunLLVMBase::RunLLVMBase;

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    mlir::registerBuiltinDialectTranslation(registry);
    mlir::registerLLVMDialectTranslation(registry);
  }

  void runOnOperation() override {
    if (failed(emitOnThrow(getOperation().getLoc(), [&] {
          std::vector<std::string> objects =
              compileInPieces(getOperation(), Target::of({cpu, triple}), 1,
                              [](mlir::ModuleOp) {});
          // Code for this process can also fail to link.
          if (triple.empty())
            loadCode(objects);
        })))
      signalPassFailure();
  }
};

std::string textOf(mlir::ModuleOp model, AddPasses addPasses) {
  std::unique_ptr<mlir::MLIRContext> context = makeContext();
  mlir::OwningOpRef<mlir::ModuleOp> copy = cloneInto(*context, model);
  omitLargestWeights(*copy);

  mlir::OpPassManager manager(mlir::ModuleOp::getOperationName());
  manager.addPass(createInventWeights());
  addPasses(manager);
  std::string pipeline;
  llvm::raw_string_ostream passes(pipeline);
  manager.printAsTextualPipeline(passes);

  std::string text = "// For rlx-opt --run-reproducer. The host CPU was " +
                     llvm::sys::getHostCPUName().str() + ".\n";
  llvm::raw_string_ostream out(text);
  mlir::AsmState state(*copy, mlir::OpPrintingFlags().enableDebugInfo());
  state.attachResourcePrinter(
      "mlir_reproducer",
      [&](mlir::Operation *, mlir::AsmResourceBuilder &entries) {
        entries.buildString("pipeline", pipeline);
        entries.buildBool("disable_threading", true);
      });
  copy->print(out, state);
  return text;
}

/// Leaves room for one more of this user's reproducers.
void removeOldest(llvm::StringRef folder) {
  std::vector<std::pair<llvm::sys::TimePoint<>, std::string>> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error, /*follow_symlinks=*/false),
       end;
       !error && entry != end; entry.increment(error)) {
    if (!llvm::sys::path::filename(entry->path()).starts_with(filePrefix))
      continue;
    if (auto status = entry->status(); status && status->getUser() == geteuid())
      files.emplace_back(status->getLastModificationTime(), entry->path());
  }
  std::ranges::sort(files, std::greater());
  for (size_t i = maxFiles - 1; i < files.size(); ++i)
    std::ignore = fs::remove(files[i].second);
}

/// Returns the path of a new file that only its owner can read.
std::string save(llvm::StringRef text) {
  llvm::SmallString<128> path, name;
  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, path);
  removeOldest(path);
  fs::createUniquePath(filePrefix + "%%%%%%%%.mlir", name,
                       /*MakeAbsolute=*/false);
  llvm::sys::path::append(path, name);
  auto check = [&](std::error_code error) {
    if (error)
      invalid("cannot write '{0}': {1}", path, error.message());
  };
  int descriptor = -1;
  check(fs::openFileForWrite(path, descriptor, fs::CD_CreateNew, fs::OF_None,
                             fs::owner_read | fs::owner_write));
  llvm::FileRemover unfinished(path);
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  out << text;
  out.close();
  std::error_code error = out.error();
  out.clear_error();
  check(error);
  unfinished.releaseFile();
  return path.str().str();
}

} // namespace

Error withReproducer(const Error &error, mlir::ModuleOp model,
                     AddPasses addPasses) {
  std::string message = error.what();
  llvm::raw_string_ostream out(message);
  out << "\nThis is a bug in rlx. ";
  try {
    std::string path = save(textOf(model, addPasses));
    out << "This command repeats it, from a file that holds the graph and up "
           "to "
        << maxWeightBytes / 1'000'000
        << " MB of its weights:\n  rlx-opt --run-reproducer ";
    llvm::sys::printArg(out, path, /*Quote=*/false);
  } catch (const std::exception &problem) {
    out << "There is no reproducer: " << problem.what();
  }
  return {error.kind(), message};
}

void addReplayPasses(mlir::OpPassManager &manager,
                     const PipelineOptions &options) {
  addSpecializingPass(manager, options);
  addPlanningPasses(manager, options);
  addLoweringPasses(manager, options);
  manager.addPass(createRunLLVM({options.target.cpu, options.target.triple}));
}

} // namespace rlx
