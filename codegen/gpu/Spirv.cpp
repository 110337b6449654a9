#include "codegen/gpu/Spirv.h"
#include "dialect/Model.h"
#include "ir/Limits.h"

#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/MathToSPIRV/MathToSPIRV.h"
#include "mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/TargetAndABI.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"
#include "mlir/Target/SPIRV/Serialization.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace rlx {

namespace spirv = mlir::spirv;

namespace {

/// The sum of the widths of the floats that `module` has.
int64_t floatWidthsOf(spirv::ModuleOp module) {
  int64_t widths = 0;
  module.walk([&](mlir::Operation *op) {
    for (mlir::Type type : op->getResultTypes())
      if (mlir::isa<mlir::FloatType>(type))
        widths |= type.getIntOrFloatBitWidth();
  });
  return widths;
}

spirv::VerCapExtAttr requirementsOf(spirv::ModuleOp module, int64_t widths) {
  using enum spirv::Capability;
  llvm::SmallVector capabilities{Shader,
                                 Int8,
                                 Int16,
                                 Int64,
                                 StorageBuffer8BitAccess,
                                 StorageBuffer16BitAccess,
                                 PhysicalStorageBufferAddresses,
                                 GroupNonUniform,
                                 GroupNonUniformShuffle};
  if (widths & 16)
    capabilities.push_back(Float16);
  if (widths & 64)
    capabilities.push_back(Float64);
  // From version 1.6 on, a driver may choose another size of subgroup, unless
  // it can be told one. Each that has matrices can.
  if (module.getMemoryModel() != spirv::MemoryModel::Vulkan)
    return spirv::VerCapExtAttr::get(spirv::Version::V_1_5, capabilities, {},
                                     module.getContext());
  capabilities.append({VulkanMemoryModel, CooperativeMatrixKHR});
  return spirv::VerCapExtAttr::get(spirv::Version::V_1_6, capabilities,
                                   spirv::Extension::SPV_KHR_cooperative_matrix,
                                   module.getContext());
}

mlir::LogicalResult lower(spirv::ModuleOp module) {
  mlir::MLIRContext *context = module.getContext();
  mlir::RewritePatternSet polynomials(context);
  mlir::populateMathPolynomialApproximationPatterns(
      polynomials, [](llvm::StringRef name) {
        return name == mlir::math::TanhOp::getOperationName() ||
               name == mlir::math::ErfOp::getOperationName();
      });
  mlir::walkAndApplyPatterns(module, std::move(polynomials));

  mlir::SPIRVTypeConverter converter(spirv::TargetEnvAttr::get(
      *module.getVceTriple(), spirv::getDefaultResourceLimits(context)));
  mlir::ScfToSPIRVContext loops;
  mlir::RewritePatternSet patterns(context);
  mlir::arith::populateArithToSPIRVPatterns(converter, patterns);
  mlir::populateMathToSPIRVPatterns(converter, patterns);
  mlir::populateSCFToSPIRVPatterns(converter, loops, patterns);
  mlir::ConversionTarget legal(*context);
  // Some ops also have a pattern for OpenCL.
  legal.addIllegalOp<spirv::OrderedOp, spirv::UnorderedOp>();
  legal.addDynamicallyLegalDialect<spirv::SPIRVDialect>(
      [](mlir::Operation *op) {
        return !op->getName().stripDialect().starts_with("CL.");
      });
  return applyFullConversion(module, legal, std::move(patterns));
}

/// MLIR 22 writes wrong predecessors for a loop that lies in another's header,
/// which is where an scf.while has its body.
void emptyHeaders(spirv::ModuleOp module) {
  module.walk([](spirv::LoopOp loop) {
    mlir::Block *header = loop.getHeaderBlock();
    mlir::Block *body = header->splitBlock(header->begin());
    auto builder = mlir::OpBuilder::atBlockEnd(header);
    spirv::BranchOp::create(builder, loop.getLoc(), body);
  });
}

/// With subgroups of 16, lavapipe crashes on a mask of 64 bits that it knows.
void disguiseMasks(spirv::ModuleOp module, mlir::Value unknownZero) {
  module.walk([&](mlir::Operation *op) {
    if (!mlir::isa<spirv::BitwiseAndOp, spirv::BitwiseOrOp,
                   spirv::BitwiseXorOp>(op))
      return;
    for (mlir::OpOperand &operand : op->getOpOperands()) {
      mlir::Value mask = operand.get();
      if (!mask.getType().isInteger(64) ||
          !mask.getDefiningOp<spirv::ConstantOp>())
        continue;
      mlir::OpBuilder builder(op);
      operand.set(spirv::IAddOp::create(
          builder, op->getLoc(), mask,
          spirv::SConvertOp::create(builder, op->getLoc(), mask.getType(),
                                    unknownZero)));
    }
  });
}

/// A driver may otherwise regroup sums, which the approximations forbid.
void keepArithmetic(spirv::ModuleOp module) {
  module.walk([](mlir::Operation *op) {
    if (mlir::isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp, spirv::FDivOp>(
            op))
      op->setAttr("no_contraction", mlir::UnitAttr::get(op->getContext()));
  });
}

void declareEntry(spirv::ModuleOp module, const Gpu &gpu, int64_t widths) {
  auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
  spirv::FuncOp function = *module.getOps<spirv::FuncOp>().begin();
  llvm::SmallVector<mlir::Attribute> variables;
  for (auto variable : module.getOps<spirv::GlobalVariableOp>())
    variables.push_back(mlir::SymbolRefAttr::get(variable));
  spirv::EntryPointOp::create(builder, module.getLoc(),
                              spirv::ExecutionModel::GLCompute, function,
                              variables);
  auto setMode = [&](spirv::ExecutionMode mode, llvm::ArrayRef<int32_t> with) {
    spirv::ExecutionModeOp::create(builder, module.getLoc(), function, mode,
                                   with);
  };
  setMode(spirv::ExecutionMode::LocalSize, {int32_t(gpu.groupThreads()), 1, 1});

  spirv::VerCapExtAttr needs = *module.getVceTriple();
  llvm::SetVector<spirv::Capability> capabilities(llvm::from_range,
                                                  needs.getCapabilities());
  for (int32_t width : {16, 32, 64}) {
    if (widths & gpu.specialWidths & width) {
      capabilities.insert(spirv::Capability::SignedZeroInfNanPreserve);
      setMode(spirv::ExecutionMode::SignedZeroInfNanPreserve, width);
    }
    // Only a conversion to f16 is rounded otherwise, but some devices take one
    // mode for all widths.
    if (widths & 16 && gpu.roundsToEven) {
      capabilities.insert(spirv::Capability::RoundingModeRTE);
      setMode(spirv::ExecutionMode::RoundingModeRTE, width);
    }
  }
  module.setVceTripleAttr(spirv::VerCapExtAttr::get(
      needs.getVersion(), capabilities.getArrayRef(),
      llvm::to_vector(needs.getExtensions()), module.getContext()));
}

} // namespace

mlir::OwningOpRef<spirv::ModuleOp> startShader(mlir::Location location,
                                               bool usesMatrices) {
  mlir::OpBuilder builder(location.getContext());
  auto module = spirv::ModuleOp::create(
      builder, location, spirv::AddressingModel::PhysicalStorageBuffer64,
      usesMatrices ? spirv::MemoryModel::Vulkan : spirv::MemoryModel::GLSL450);
  builder.setInsertionPointToEnd(module.getBody());
  spirv::FuncOp::create(builder, location, "main",
                        builder.getFunctionType({}, {}))
      .addEntryBlock();
  return module;
}

std::string finishShader(spirv::ModuleOp module, const Gpu &gpu,
                         mlir::Value unknownZero) {
  int64_t widths = floatWidthsOf(module);
  for (DType dtype : {DType::F16, DType::F64})
    if (widths & bitWidth(dtype) && !gpu.has(dtype))
      exhausted("the Vulkan device lacks shaderFloat{0}, which this needs",
                bitWidth(dtype));
  module.setVceTripleAttr(requirementsOf(module, widths));
  llvm::SmallVector<uint32_t> words;
  throwOnFailure(*module.getContext(), Error::Kind::Internal, [&] {
    if (failed(lower(module)))
      return mlir::failure();
    emptyHeaders(module);
    disguiseMasks(module, unknownZero);
    keepArithmetic(module);
    declareEntry(module, gpu, widths);
    return spirv::serialize(module, words, {.emitSymbolName = false});
  });
  return {reinterpret_cast<const char *>(words.data()), words.size_in_bytes()};
}

} // namespace rlx
