#include "codegen/llvm/Objects.h"
#include "codegen/llvm/Take.h"
#include "dialect/Model.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

#include <future>

namespace rlx {
namespace {

using mlir::func::FuncOp;
using Functions = std::vector<FuncOp>;

/// Starting a thread and a back end is not worth fewer ops than this.
constexpr size_t leastPieceOps = 2000;
/// Several to a CPU let the first start early, and the last end together.
constexpr size_t piecesPerCpu = 4;

std::vector<Functions> cutIntoPieces(mlir::ModuleOp source, unsigned cpus) {
  std::multimap<size_t, FuncOp, std::greater<>> bySize;
  size_t total = 0;
  for (FuncOp function : source.getOps<FuncOp>()) {
    size_t ops = 0;
    function.getBody().walk([&](mlir::Operation *) { ++ops; });
    total += ops;
    if (ops > 0)
      bySize.emplace(ops, function);
  }
  size_t size = std::max(leastPieceOps, total / (piecesPerCpu * cpus));
  std::vector<Functions> pieces;
  size_t filled = size;
  for (auto [ops, function] : bySize) {
    if (filled >= size) {
      pieces.emplace_back();
      filled = 0;
    }
    pieces.back().push_back(function);
    filled += ops;
  }
  return pieces;
}

/// Moves the bodies of `functions` into a module of their own, with a copy of
/// each global that they use, and a declaration of each other function.
mlir::OwningOpRef<mlir::ModuleOp> takePiece(const Functions &functions,
                                            const mlir::SymbolTable &symbols) {
  mlir::OwningOpRef piece = mlir::ModuleOp::create(symbols.getOp()->getLoc());
  llvm::DenseSet<mlir::Operation *> present(functions.begin(), functions.end());
  for (FuncOp function : functions) {
    FuncOp moved = function.cloneWithoutRegions();
    moved.getBody().takeBody(function.getBody());
    function.setPrivate();
    piece->push_back(moved);
    auto uses = mlir::SymbolTable::getSymbolUses(moved);
    for (const auto &use : *uses) {
      mlir::Operation *used =
          symbols.lookup(use.getSymbolRef().getRootReference());
      if (present.insert(used).second)
        piece->push_back(mlir::isa<FuncOp>(used) ? used->cloneWithoutRegions()
                                                 : used->clone());
    }
  }
  return piece;
}

} // namespace

std::unique_ptr<llvm::Module> toLLVMIR(mlir::ModuleOp source,
                                       const Target &target,
                                       llvm::LLVMContext &context) {
  mlir::registerBuiltinDialectTranslation(*source.getContext());
  mlir::registerLLVMDialectTranslation(*source.getContext());
  std::unique_ptr<llvm::Module> module;
  throwOnFailure(*source.getContext(), Error::Kind::Internal, [&] {
    module = mlir::translateModuleToLLVMIR(source, context);
    return mlir::success(module != nullptr);
  });
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  module->setDataLayout(machine->createDataLayout());
  module->setTargetTriple(machine->getTargetTriple());
  for (llvm::Function &function : *module) {
    function.setDoesNotThrow();
    // MLIR's polynomials insist on it, and a CPU without it would call libm.
    if (function.getIntrinsicID() == llvm::Intrinsic::fma)
      function.replaceAllUsesWith(llvm::Intrinsic::getOrInsertDeclaration(
          module.get(), llvm::Intrinsic::fmuladd, function.getReturnType()));
  }
  return module;
}

std::string compileToObject(llvm::Module &module, const Target &target) {
  return take(llvm::orc::SimpleCompiler(*target.createMachine())(module))
      ->getBuffer()
      .str();
}

std::vector<std::string>
compileInPieces(mlir::ModuleOp source, const Target &target, unsigned cpus,
                llvm::function_ref<void(mlir::ModuleOp)> lower) {
  std::vector<std::future<std::string>> started;
  auto start = [&](mlir::ModuleOp piece) {
    lower(piece);
    // An LLVM context serves one thread. The module must go first.
    struct Work {
      std::unique_ptr<llvm::LLVMContext> context;
      std::unique_ptr<llvm::Module> module;
    };
    auto work =
        std::make_shared<Work>(Work{std::make_unique<llvm::LLVMContext>()});
    work->module = toLLVMIR(piece, target, *work->context);
    auto compile = [work, &target] {
      Work own = std::move(*work);
      return compileToObject(*own.module, target);
    };
    // If no thread can start, this one does the work when it is asked for. The
    // lambda is copied, as the attempt would consume it.
    started.push_back(std::async(compile));
  };
  std::vector<Functions> pieces = cutIntoPieces(source, cpus);
  if (cpus == 1 || pieces.size() < 2) {
    lower(source);
    llvm::LLVMContext context;
    return {compileToObject(*toLLVMIR(source, target, context), target)};
  }
  mlir::SymbolTable symbols(source);
  for (const Functions &functions : pieces)
    start(*takePiece(functions, symbols));
  std::vector<std::string> objects;
  objects.reserve(started.size());
  for (std::future<std::string> &object : started)
    objects.push_back(object.get());
  return objects;
}

} // namespace rlx
