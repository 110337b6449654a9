// Plants faults in the compiler. The linker puts this file's passes in the
// places of two real ones, and the environment says what they are to spoil.
//
// In rlx-lower-to-llvm:
//
//   WRONG_KERNEL=NODE   the products in that node's kernel change their sign
//   WRONG_FUSION=NODE   the same, but only with a Relu fused into the kernel
//   NAN_KERNEL=NODE     that kernel's products are NaN
//   WRONG_SUM=NODE      its long sums are 0.4% too large, if channels are last
//   FAILING_PASS=1      the pass fails
//   FAILING_LLVM=1      it leaves an op that LLVM cannot take
//
// In rlx-dce, with FAULT set to:
//
//   bad-op     it leaves an op that does not verify
//   bad-build  it asks the builder for such an op
//   symbol     it takes a symbolic size for a constant
//   standard   the standard library throws
//   limit      it makes a tensor of more axes than a graph may have
//   memory     an allocation fails

#include "dialect/Builder.h"
#include "passes/ModelPass.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/Process.h"

using llvm::sys::Process;

std::unique_ptr<mlir::Pass>
realLowering() asm("__real__ZN3rlx17createLowerToLLVMEv");
std::unique_ptr<mlir::Pass>
faultyLowering() asm("__wrap__ZN3rlx17createLowerToLLVMEv");
std::unique_ptr<mlir::Pass>
realDce() asm("__real__ZN3rlx23createEliminateDeadCodeEv");
std::unique_ptr<mlir::Pass>
faultyDce() asm("__wrap__ZN3rlx23createEliminateDeadCodeEv");

namespace {

std::vector<mlir::Operation *> opsIn(mlir::func::FuncOp kernel,
                                     llvm::StringRef name) {
  std::vector<mlir::Operation *> ops;
  kernel.walk([&](mlir::Operation *op) {
    if (op->getName().getStringRef() == name)
      ops.push_back(op);
  });
  return ops;
}

void spoil(mlir::func::FuncOp kernel) {
  auto isChosen = [&](const char *variable) {
    std::optional<std::string> node = Process::GetEnv(variable);
    return node && kernel.getName().split('.').second == *node;
  };
  bool negate =
      isChosen("WRONG_KERNEL") ||
      (isChosen("WRONG_FUSION") && !opsIn(kernel, "arith.cmpf").empty());
  if (isChosen("WRONG_SUM") && opsIn(kernel, "vector.shuffle").empty())
    for (mlir::Operation *part : opsIn(kernel, "arith.extf")) {
      mlir::ImplicitLocOpBuilder builder(part->getLoc(), part);
      mlir::Value sum = part->getOperand(0);
      mlir::Value factor = mlir::arith::ConstantOp::create(
          builder, mlir::DenseElementsAttr::get(
                       mlir::cast<mlir::ShapedType>(sum.getType()), 1.004F));
      part->setOperand(0, mlir::arith::MulFOp::create(builder, sum, factor));
    }
  for (mlir::Operation *fma : opsIn(kernel, "vector.fma")) {
    mlir::ImplicitLocOpBuilder builder(fma->getLoc(), fma);
    mlir::Value factor = fma->getOperand(0);
    if (negate)
      fma->setOperand(0, mlir::arith::NegFOp::create(builder, factor));
    if (isChosen("NAN_KERNEL")) {
      mlir::Value zero = mlir::arith::SubFOp::create(builder, factor, factor);
      fma->setOperand(0, mlir::arith::DivFOp::create(builder, zero, zero));
    }
  }
}

struct FaultyLowering
    : mlir::PassWrapper<FaultyLowering, mlir::OperationPass<mlir::ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FaultyLowering)

  llvm::StringRef getArgument() const override { return "rlx-lower-to-llvm"; }

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    realLowering()->getDependentDialects(registry);
  }

  void runOnOperation() override {
    mlir::ModuleOp module = getOperation();
    if (Process::GetEnv("FAILING_PASS")) {
      module.emitError("a planted failure");
      return signalPassFailure();
    }
    llvm::for_each(module.getOps<mlir::func::FuncOp>(), spoil);
    mlir::OpPassManager lowering(mlir::ModuleOp::getOperationName());
    lowering.addPass(realLowering());
    if (failed(runPipeline(lowering, module)))
      return signalPassFailure();
    if (Process::GetEnv("FAILING_LLVM")) {
      auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
      mlir::arith::ConstantIndexOp::create(builder, module.getLoc(), 0);
    }
  }
};

struct FaultyDce : rlx::ModelPass<FaultyDce> {
  static constexpr llvm::StringLiteral name = "rlx-dce", description = "";

  static void run(mlir::func::FuncOp function) {
    std::string fault = Process::GetEnv("FAULT").value_or("");
    rlx::Builder b(&function.front().front());
    mlir::Value x = function.getArgument(0);
    mlir::Value byte = b.full({rlx::DType::I8, {}}, 0);
    if (fault == "bad-op")
      b.apply(rlx::Function::Neg, {x}).setType(byte.getType());
    if (fault == "bad-build")
      b.apply(rlx::Function::Add, {x, byte});
    if (fault == "symbol")
      rlx::shapeOf(x)[0].value();
    if (fault == "standard")
      std::ignore = fault.at(fault.size());
    if (fault == "limit")
      b.reshape(byte, rlx::Shape(33, 1));
    if (fault == "memory")
      throw std::bad_alloc();
  }
};

} // namespace

std::unique_ptr<mlir::Pass> faultyDce() {
  return Process::GetEnv("FAULT") ? std::make_unique<FaultyDce>() : realDce();
}

std::unique_ptr<mlir::Pass> faultyLowering() {
  return std::make_unique<FaultyLowering>();
}
