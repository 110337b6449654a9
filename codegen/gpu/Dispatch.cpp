#include "codegen/gpu/Dispatch.h"
#include "codegen/gpu/Spirv.h"
#include "runtime/vulkan/gpu.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/xxhash.h"

namespace rlx {

namespace LLVM = mlir::LLVM;

namespace {

/// Ends the names of the globals that hold the shaders.
constexpr llvm::StringLiteral shaderSuffix = ".spv";

/// From each tensor's first element to the end of its last.
Vals bytesOfTensors(const Kernel &kernel, Emitter &e) {
  KernelOp op = kernel.op;
  Vals all;
  for (auto [tensor, place] :
       llvm::zip(llvm::concat<mlir::Value>(op.getBody()->getArguments(),
                                           op.getResults()),
                 kernel.routine.places)) {
    Dim span = 1;
    for (auto [size, stride] : llvm::zip(shapeOf(tensor), place.strides))
      span = span + (size - 1) * stride;
    all.push_back(choose(0 < e.index(product(shapeOf(tensor))),
                         e.index(span * int64_t(byteSize(dtypeOf(tensor)))),
                         e.index(0)));
  }
  return all;
}

/// Of any tensor whose elements a shader may count. Patches are only addressed.
Val mostElements(const Kernel &kernel, Emitter &e) {
  KernelOp op = kernel.op;
  llvm::SetVector<mlir::Type> types(llvm::from_range,
                                    op.getBody()->getArgumentTypes());
  Shape counts;
  for (mlir::Operation &member : *op.getBody())
    if (auto patches = mlir::dyn_cast<Im2colOp>(member))
      llvm::append_range(counts, shapeOf(patches));
    else
      types.insert_range(member.getResultTypes());
  for (mlir::Type type : types)
    counts.push_back(product(typeOf(type).shape));
  Val most = bytesOfTensors(kernel, e).back() /
             int64_t(byteSize(dtypeOf(op.getResult(0))));
  for (const Dim &count : counts)
    most = choose(most < e.index(count), e.index(count), most);
  return most;
}

Val addressOfCode(Emitter &e, llvm::StringRef code) {
  auto function =
      e.builder.getBlock()->getParent()->getParentOfType<mlir::func::FuncOp>();
  mlir::OpBuilder builder(function);
  return e.make<LLVM::AddressOfOp>(LLVM::GlobalOp::create(
      builder, e.location,
      LLVM::LLVMArrayType::get(builder.getI8Type(), code.size()),
      /*isConstant=*/true, LLVM::Linkage::Internal,
      (function.getName() + shaderSuffix).str(), builder.getStringAttr(code),
      alignof(uint32_t)));
}

void addDispatch(Kernel &kernel, const Dim &groups, llvm::StringRef code,
                 const Shape &arguments) {
  size_t tensors = kernel.routine.places.size();
  size_t words = tensors + arguments.size();
  Grid once{{min(groups, 1)},
            0,
            int64_t(sizeof(rlx_dispatch) + (words + tensors) * 8)};
  kernel.addStage(once, [&](Task &task) {
    Emitter &e = task.e;
    Vals fields{addressOfCode(e, code),
                e.index(int64_t(code.size())),
                e.index(int64_t(llvm::xxh3_64bits(code))),
                e.index(groups),
                mostElements(kernel, e),
                e.index(int64_t(tensors)),
                e.index(int64_t(words))};
    fields.append(task.tensors);
    for (const Dim &argument : arguments)
      fields.push_back(e.index(argument));
    fields.append(bytesOfTensors(kernel, e));
    for (auto [number, field] : llvm::enumerate(fields))
      storePointer(field, task.scratch, int64_t(number));
    e.callRuntime("rlx_stream_dispatch", {task.stream(), task.scratch});
  });
}

} // namespace

std::vector<std::pair<llvm::StringRef, llvm::StringRef>>
shadersOf(mlir::ModuleOp generated) {
  std::vector<std::pair<llvm::StringRef, llvm::StringRef>> shaders;
  for (auto global : generated.getOps<LLVM::GlobalOp>())
    if (global.getName().ends_with(shaderSuffix))
      shaders.emplace_back(global.getName(),
                           mlir::cast<mlir::StringAttr>(global.getValueAttr()));
  return shaders;
}

void addShader(Kernel &kernel, const Dim &groups,
               llvm::function_ref<void(Shader &)> body, bool usesMatrices) {
  if (groups == 0)
    return;
  auto module = startShader(kernel.op.getLoc(), usesMatrices);
  Shader s(kernel, *module->getOps<mlir::spirv::FuncOp>().begin());
  // The last row of a long dispatch is filled up.
  Bounds isWanted{{s.group, groups}};
  if ((RLX_GROUPS_IN_ROW - groups).isNonNegative())
    isWanted.clear();
  s.branch(isWanted, [&] { body(s); });
  mlir::spirv::ReturnOp::create(s.builder, s.location);
  addDispatch(kernel, groups, finishShader(*module, s.gpu, s.unknownZero.value),
              s.arguments);
}

Bindings pointAt(Shader &s, const Nest &nest, const Dim &position,
                 const Bindings &outer) {
  Shape index(nest.size());
  Dim left = s.let(position);
  for (size_t axis = nest.size(); axis-- > 0;) {
    Dim extent = s.formula.extentOf(nest[axis]);
    Dim above = axis == 0 || extent == 0 ? 0 : s.let(left / s.let(extent));
    index[axis] = s.let(left - above * extent);
    left = above;
  }
  return outer.with(nest, index);
}

void forEachPoint(Kernel &kernel, const Nest &nest, int64_t points,
                  llvm::function_ref<void(Shader &, const Bindings &)> body) {
  Dim total = product(kernel.formula.extentsOf(nest));
  int64_t threads = kernel.target.gpu->groupThreads();
  if (total.isConstant())
    points = std::clamp<int64_t>(total.value() / threads, 1, points);
  addShader(kernel, ceilDiv(total, threads * points), [&](Shader &s) {
    s.loop(0, points, [&](const Dim &turn) {
      Dim position = (s.group * points + turn) * threads + s.thread;
      Bounds inside;
      if (total % (threads * points) != 0)
        inside.push_back({position, total});
      s.branch(inside, [&] { body(s, pointAt(s, nest, position)); });
    });
  });
}

void runOnHost(Kernel &kernel, llvm::function_ref<void()> generate) {
  // The result too, as other tensors may lie between its rows.
  kernel.addStage({{1}}, [&](Task &task) {
    for (auto [tensor, bytes] :
         llvm::zip(task.tensors, bytesOfTensors(kernel, task.e)))
      task.e.callRuntime("rlx_stream_read",
                         {task.stream(), tensor, tensor, bytes});
    task.e.callRuntime("rlx_stream_wait", task.stream());
  });
  generate();
  kernel.addStage({{1}}, [&](Task &task) {
    Val result = task.tensors.back();
    task.e.callRuntime(
        "rlx_stream_write",
        {task.stream(), result, result, bytesOfTensors(kernel, task.e).back()});
  });
}

int64_t estimate(const Dim &size, int64_t guess) {
  std::map<std::string, Dim> values;
  for (const std::string &symbol : size.symbols())
    values.emplace(symbol, guess);
  try {
    return std::max<int64_t>(size.substitute(values).value(), 1);
  } catch (const Error &) {
    // No run has such values, as the size overflows or divides by zero.
    return guess;
  }
}

} // namespace rlx
