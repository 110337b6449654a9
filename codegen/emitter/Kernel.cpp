#include "codegen/emitter/Kernel.h"
#include "rlx/runtime.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "llvm/ADT/StringExtras.h"

namespace rlx {
namespace {

/// In vector operations. Handing less to another thread costs more than it
/// saves.
constexpr int64_t leastWorkToShare = 4096;

/// `unique`, and for profilers and debuggers what a symbol can hold of the
/// node's name.
std::string functionName(std::string unique, mlir::Location location) {
  constexpr size_t maxLength = 80;
  if (auto node = location->findInstanceOf<mlir::NameLoc>()) {
    unique += '.';
    for (char c : node.getName().getValue().take_back(maxLength))
      unique += llvm::isAlnum(c) ? c : '_';
  }
  return unique;
}

} // namespace

void Task::onNewGroup(llvm::function_ref<void()> fill) {
  e.branch({continuesGroup}, [] {}, fill);
}

Val Task::stream() const { return loadPointer(args, RLX_ARG_STREAM); }

Kernel::Kernel(const Schedule::Routine &routine, const Target &target,
               mlir::ModuleOp module)
    : routine(routine), op(routine.kernel), target(target),
      formula(op, routine.places),
      width(target.lanes(
          dtypeOf((formula.anchor() ? formula.anchor() : op)->getResult(0)))),
      module(module) {}

void Kernel::addStage(const Grid &grid, llvm::function_ref<void(Task &)> body) {
  Dim tasks = product(grid.counts);
  if (tasks == 0)
    return;
  auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
  mlir::Type pointer = mlir::LLVM::LLVMPointerType::get(module.getContext());
  mlir::Type integer = builder.getI64Type();
  std::string suffix =
      stages.empty() ? "" : "_" + std::to_string(stages.size());
  auto function = mlir::func::FuncOp::create(
      builder, op.getLoc(), functionName(routine.name + suffix, op.getLoc()),
      builder.getFunctionType({pointer, integer, integer, integer, integer},
                              {}));
  function.setPrivate();
  Dim scratch = ceilDiv(grid.scratchBytes, bufferAlignment) * bufferAlignment;
  stages.push_back(
      {function, tasks, ceilDiv(leastWorkToShare, max(grid.cost, 1)), scratch});

  Emitter e(function.addEntryBlock(), op.getLoc(), width);
  auto argument = [&](unsigned i) { return e.wrap(function.getArgument(i)); };
  Val args = argument(0);
  Dim begin = e.bind(argument(1)), end = e.bind(argument(2));
  Dim worker = e.bind(argument(3));
  Buffer symbols{loadPointer(args, RLX_ARG_SYMBOLS), DType::I64};
  for (const auto &[number, name] : routine.symbols)
    e.bind(symbols.load(number), name);
  for (auto [i, parameter] : llvm::enumerate(routine.parameters))
    e.bind(Buffer{args, DType::I64}.load(
               int64_t(RLX_ARG_TENSORS + routine.places.size() + i)),
           parameter.str());
  Task task(e, formula);
  task.args = args;
  task.scratch =
      e.pointer(loadPointer(args, RLX_ARG_SCRATCH), worker * scratch, 1);
  for (unsigned i = 0; i < op.getNumOperands() + op.getNumResults(); ++i)
    task.tensors.push_back(loadPointer(args, RLX_ARG_TENSORS + i));
  Shape counts;
  for (const Dim &count : grid.counts)
    counts.push_back(e.let(count));
  e.loop(begin, end, [&](const Dim &number) {
    for (const Dim &entry : delinearize(number, counts))
      task.index.push_back(e.let(entry));
    Val now = e.index(number);
    Dim previousEnd = e.bind(choose(equal(now, argument(1)), argument(4), now));
    task.continuesGroup = {previousEnd - 1 - (number - task.index.back()),
                           counts.back()};
    body(task);
  });
  mlir::func::ReturnOp::create(e.builder, e.location);
}

std::pair<Dim, Dim> oneOrSeveral(const Dim &count) {
  Dim several = min(max(count - 1, 0), 1);
  return {min(count, 1) - several, several};
}

} // namespace rlx
