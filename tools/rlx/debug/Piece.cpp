#include "tools/rlx/debug/Piece.h"

#include "builder/GraphAccess.h"
#include "dialect/Bodies.h"
#include "dialect/Model.h"

#include "mlir/IR/IRMapping.h"

namespace rlx::cli {
namespace {

using detail::GraphAccess;
using mlir::func::FuncOp;

mlir::IRMapping counterparts(FuncOp original, FuncOp copy) {
  mlir::IRMapping mapping;
  mapping.map(original.getArguments(), copy.getArguments());
  for (auto [from, to] : llvm::zip_equal(original.front(), copy.front())) {
    mapping.map(&from, &to);
    mapping.map(from.getResults(), to.getResults());
  }
  return mapping;
}

/// Erases the ops from `first` on that make no output, and their bodies.
void eraseFrom(mlir::Operation *first) {
  std::vector<mlir::Operation *> ops;
  for (mlir::Operation *op = first; op->getNextNode(); op = op->getNextNode())
    ops.push_back(op);
  BodyIndex index;
  for (mlir::Operation *op : llvm::reverse(ops)) {
    if (!op->use_empty())
      continue;
    for (FuncOp body : bodiesOf(op, index))
      for (FuncOp nested : functionsOf(body, index))
        nested.erase();
    op->erase();
  }
}

} // namespace

Piece::Piece(const Graph &model, llvm::ArrayRef<Node> nodes,
             llvm::ArrayRef<mlir::Value> fed, std::vector<mlir::Value> wanted,
             const Tensors &samples)
    : graph(model.clone()), outputs(std::move(wanted)) {
  FuncOp original = GraphAccess::state(model).function();
  FuncOp function = GraphAccess::state(graph).function();
  mlir::Block &block = function.front();
  mlir::IRMapping copies = counterparts(original, function);
  DataSymbols data(original);
  llvm::append_range(inputs, original.getArguments());

  llvm::DenseMap<mlir::Value, mlir::Value> substitutes;
  for (mlir::Value value : fed) {
    if (mlir::isa<mlir::BlockArgument>(value))
      continue;
    mlir::Value copy = copies.lookup(value);
    TensorType type = typeOf(value);
    if (data.affect(type.shape)) {
      flattened.insert(value);
      type.shape = {samples.at(value).size()};
    }
    Builder b(copy.getDefiningOp()->getNextNode());
    substitutes[value] = b.reshape(
        block.addArgument(toMlir(function.getContext(), type), copy.getLoc()),
        shapeOf(value));
    inputs.push_back(value);
  }
  for (const Node &node : nodes)
    for (mlir::Operation *op : node.ops)
      for (mlir::OpOperand &use : op->getOpOperands())
        if (mlir::Value substitute = substitutes.lookup(use.get());
            substitute && node.inputs.contains(use.get()))
          copies.lookup(op)->setOperand(use.getOperandNumber(), substitute);

  mlir::Operation *end = block.getTerminator();
  end->setOperands(llvm::map_to_vector(
      outputs, [&](mlir::Value value) { return copies.lookup(value); }));
  if (!nodes.empty())
    eraseFrom(copies.lookup(nodes.back().ops.back())->getNextNode());

  // The new ports go by their numbers, so no other may have a name.
  std::vector<mlir::DictionaryAttr> attributes;
  for (unsigned index = 0; index < block.getNumArguments(); ++index) {
    mlir::NamedAttrList list(index < original.getNumArguments()
                                 ? function.getArgAttrDict(index)
                                 : mlir::DictionaryAttr());
    list.erase(nameAttrName);
    attributes.push_back(list.getDictionary(function.getContext()));
  }
  function.setFunctionType(mlir::FunctionType::get(
      function.getContext(), block.getArgumentTypes(), end->getOperandTypes()));
  function.setAllArgAttrs(attributes);
  function.removeResAttrsAttr();
}

std::vector<Tensor> Piece::inputsFrom(const Tensors &known) const {
  std::vector<Tensor> tensors;
  for (mlir::Value value : inputs) {
    Tensor tensor = known.lookup(value);
    tensors.push_back(
        flattened.contains(value) ? tensor.reshaped({tensor.size()}) : tensor);
  }
  return tensors;
}

Tensors Piece::byValue(llvm::ArrayRef<Tensor> results) const {
  Tensors tensors;
  for (auto [value, tensor] : llvm::zip_equal(outputs, results))
    tensors[value] = tensor;
  return tensors;
}

std::optional<Graph> withBodyInlined(const Graph &model, mlir::Operation *op,
                                     const Tensors &known) {
  bool isLoop = mlir::isa<LoopOp>(op);
  Tensor condition =
      mlir::isa<IfOp>(op) ? known.lookup(op->getOperand(0)) : Tensor();
  if (!isLoop && !condition)
    return std::nullopt;
  Graph graph = model.clone();
  FuncOp function = GraphAccess::state(graph).function();
  op = counterparts(op->getParentOfType<FuncOp>(), function).lookup(op);
  FuncOp body = bodiesOf(op)[isLoop || condition.get(0).as<bool>() ? 0 : 1];
  llvm::SmallVector<mlir::Value> arguments(op->getOperands().drop_front());
  if (isLoop)
    arguments[0] = Builder(op).constant(Tensor::from<int64_t>({}, {0}));
  if (!llvm::equal(mlir::TypeRange(arguments), body.getArgumentTypes()))
    return std::nullopt;

  for (auto [argument, value] : llvm::zip(body.getArguments(), arguments))
    argument.replaceAllUsesWith(value);
  mlir::Block &block = function.front();
  mlir::Operation *end = body.front().getTerminator();
  block.getOperations().splice(op->getIterator(), body.front().getOperations(),
                               body.front().begin(), end->getIterator());
  block.getTerminator()->setOperands(end->getOperands());
  eraseFrom(op);
  function.setFunctionType(
      mlir::FunctionType::get(function.getContext(), block.getArgumentTypes(),
                              block.getTerminator()->getOperandTypes()));
  function.removeResAttrsAttr();
  return graph;
}

} // namespace rlx::cli
