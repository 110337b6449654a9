#include "codegen/entry/EntryPoints.h"
#include "codegen/Passes.h"
#include "passes/target/TargetPass.h"
#include "codegen/generators/Generators.h"
#include "ir/Fail.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace rlx {
namespace {

void generate(Kernel &kernel) {
  if (product(shapeOf(kernel.op.getResult(0))) == 0)
    return;
  if (!kernel.formula.anchor())
    return generateMap(kernel);
  llvm::TypeSwitch<mlir::Operation *>(kernel.formula.anchor())
      .Case<PackedMatmulOp, WordMatmulOp>(
          [&](auto op) { generateContraction(kernel, op); })
      .Case([&](DepthwiseConvOp op) { generateDepthwiseConv(kernel, op); })
      .Case([&](AttentionOp op) { generateAttention(kernel, op); })
      .Case([&](WinogradConvOp op) { generateWinogradConv(kernel, op); })
      .Case([&](PoolOp op) { generatePool(kernel, op); })
      .Case([&](ReduceOp op) { generateReduce(kernel, op); })
      .Case([&](CumulativeOp op) { generateCumulative(kernel, op); })
      .Case([&](ArgSortOp op) { generateArgSort(kernel, op); })
      .Case([&](ScatterOp op) { generateScatter(kernel, op); })
      .Case([&](SoftmaxOp op) { generateSoftmax(kernel, op); })
      .Case<LayerNormOp, RmsNormOp>([&](auto op) {
        generateNorm(kernel, op.getAxis(), op.getEpsilon(),
                     mlir::isa<LayerNormOp>(op));
      })
      .Default([](mlir::Operation *op) {
        invalid("{0} has no generator; run the passes of rlx-plan first",
                op->getName().getStringRef());
      });
}

/// All that a kernel's code depends on. Types and attributes are uniqued, so
/// their addresses stand for them.
using Signature = std::vector<uintptr_t>;

Signature signatureOf(KernelOp kernel, llvm::ArrayRef<Place> places) {
  Signature signature;
  auto add = [&](auto uniqued) {
    signature.push_back(
        reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  for (const Place &place : places)
    add(DimsAttr::get(kernel.getContext(), place.strides));
  llvm::DenseMap<mlir::Value, uintptr_t> numbers;
  auto define = [&](mlir::Value value) {
    numbers.try_emplace(value, numbers.size());
    add(value.getType());
  };
  llvm::for_each(kernel.getBody()->getArguments(), define);
  for (mlir::Operation &op : *kernel.getBody()) {
    add(op.getName());
    add(op.getAttrDictionary());
    for (mlir::Value operand : op.getOperands())
      signature.push_back(numbers[operand]);
    llvm::for_each(op.getResults(), define);
  }
  return signature;
}

void numberSymbols(mlir::func::FuncOp model) {
  std::map<std::string, Dim> numbers;
  for (const SymbolSource &source : symbolSources(model))
    numbers.emplace(source.name, numberedSymbol(numbers.size()));
  for (const std::string &name : DataSymbols(model).names)
    numbers.emplace(name, numberedSymbol(numbers.size()));
  replaceDims(model->getParentOp(),
              [&](const Dim &dim) { return dim.substitute(numbers); });
}

struct GenerateKernels : TargetPass<GenerateKernels> {
  static constexpr auto name = "rlx-generate-kernels";
  static constexpr auto description =
      "Replace a planned model by vector code: its distinct kernels, and the "
      "entry points rlx_sizes and rlx_run";

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    registry.insert<mlir::arith::ArithDialect, mlir::LLVM::LLVMDialect,
                    mlir::math::MathDialect, mlir::scf::SCFDialect,
                    mlir::vector::VectorDialect>();
  }

  void run(mlir::func::FuncOp model) {
    // The model came first, and its code includes that of the bodies.
    if (model.isPrivate())
      return model.erase();
    Target target = this->target();
    numberSymbols(modelFunction(getOperation()));
    std::map<Signature, std::vector<Stage>> generated;
    Schedule schedule;
    for (mlir::func::FuncOp function : functionsOf(model))
      for (KernelOp op : function.getOps<KernelOp>()) {
        std::vector<Place> places;
        for (mlir::Value tensor :
             llvm::concat<mlir::Value>(op.getOperands(), op.getResults()))
          places.push_back(placeOf(tensor));
        auto [entry, isNew] = generated.try_emplace(signatureOf(op, places));
        if (isNew) {
          Kernel kernel(op, places, target, getOperation(),
                        "kernel" + std::to_string(schedule.size()));
          blame(op.getLoc(), [&] { generate(kernel); });
          entry->second = std::move(kernel.stages);
        }
        schedule.emplace_back(op, entry->second);
      }
    emitSizes(model, schedule);
    emitRun(model, schedule);
    model.erase();
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createGenerateKernels(const TargetName &target) {
  return GenerateKernels::create(target);
}

} // namespace rlx
