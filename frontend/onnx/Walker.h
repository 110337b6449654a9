// Imports the nodes of a graph, and of the graphs and functions that they call.

#ifndef RLX_FRONTEND_ONNX_WALKER_H
#define RLX_FRONTEND_ONNX_WALKER_H

#include "frontend/onnx/Caches.h"
#include "frontend/onnx/Handlers.h"
#include "frontend/onnx/LocalFunctions.h"
#include "frontend/onnx/Scope.h"

#include "llvm/ADT/SetVector.h"

namespace rlx::importer {

class Walker;

/// A node that takes graphs, or values other than tensors.
struct Call {
  Node &node;
  const onnx::NodeProto &proto;
  Items inputs;
  Walker &walker;
  Scope &scope;

  const onnx::GraphProto &body(const char *attribute);
  /// A tensor of numbers or of strings.
  Item tensor(size_t index);
  /// Null unless the attribute is a tensor of strings.
  const onnx::TensorProto *stringsAttr(const char *attribute);
  /// Builds `graph` in place. `part` tells it from the node's other copies of a
  /// graph.
  Items inlined(const onnx::GraphProto &graph, const Items &arguments,
                int64_t part);
};

struct CallHandler {
  const char *op;
  Items (*import)(Call &);
  /// Whether it deals with strings itself.
  bool takesStrings = false;
};

std::vector<CallHandler> controlHandlers();
std::vector<CallHandler> encoderHandlers();
std::vector<CallHandler> flexAttentionHandlers();
std::vector<CallHandler> linearModelHandlers();
std::vector<CallHandler> mapHandlers();
std::vector<CallHandler> nGramHandlers();
std::vector<CallHandler> sequenceHandlers();
std::vector<CallHandler> supportVectorHandlers();
std::vector<CallHandler> textHandlers();
std::vector<CallHandler> treeHandlers();
/// For an op that has a Handler for numbers, if this node is about strings.
const CallHandler *findStringHandler(const onnx::NodeProto &node,
                                     const Items &inputs);
const Handler *findHandler(const onnx::NodeProto &node);
const CallHandler *findCallHandler(const onnx::NodeProto &node);

/// Throws unless the item is a tensor of numbers.
Value tensorOf(const Item &item);
/// A sequence as one tensor, with a new first axis.
Value stackOf(Node &node, const Item &sequence);
bool haveOneShape(const Values &values);

class Walker {
public:
  Walker(const ModelFile &file, Graph &graph, ShapeFolder &folder, Bets &bets,
         Caches &caches);

  void defineInitializers(const onnx::GraphProto &body, Scope &scope) const;
  void importNodes(const onnx::GraphProto &body, Scope &scope);
  /// The outputs of `body`, none of which is blocked.
  Items importGraph(const onnx::GraphProto &body, const Items &arguments,
                    Scope *outer);
  Item lookUp(const std::string &name, Scope &scope);

  /// Runs `action`, and puts `place` before its errors. What is unsupported is
  /// noted and not thrown, so that the user learns all of it at once.
  void attempt(const std::string &place, llvm::function_ref<void()> action);

  /// Bets::search, which also forgets the problems of what it takes back.
  void search(llvm::function_ref<void()> build);

  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      problems;

private:
  Items importNode(const onnx::NodeProto &proto, int64_t opset, Scope &scope);
  void settlePresence(Items &items);
  Value settle(Value result, const Values &operands);
  Items callFunction(const onnx::FunctionProto &function,
                     const onnx::NodeProto &proto, Items inputs);
  /// Counts bytes that are copied. Throws if they and the graph's tensors are
  /// more than the file allows.
  void spend(uint64_t bytes);

  const ModelFile &file;
  Graph &graph;
  ShapeFolder &folder;
  Bets &bets;
  Caches &caches;
  LocalFunctions functions;
  Opsets opsets;
  int64_t depth = 0, nestedNodes = 0;
  uint64_t spentBytes = 0;
};

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_WALKER_H
