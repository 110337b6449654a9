#include "tools/rlx/debug/Drawing.h"

#include "api/Files.h"
#include "builder/GraphAccess.h"
#include "dialect/Bodies.h"
#include "dialect/Kernels.h"
#include "dialect/Model.h"
#include "ir/Fail.h"
#include "tools/rlx/debug/Nodes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Unicode.h"

namespace rlx::cli {
namespace {

using Ops = std::vector<mlir::Operation *>;

constexpr const char *portColor = "#ffffff";

/// `text` inside one of Graphviz's HTML labels. A long one keeps its end, which
/// is where exporters' names differ.
std::string escaped(const std::string &text) {
  constexpr size_t maxLength = 64;
  std::wstring wide;
  llvm::ConvertUTF8toWide(
      llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text), wide);
  if (wide.size() > maxLength)
    wide = L"…" + wide.substr(wide.size() - maxLength + 1);
  std::wstring visible;
  for (wchar_t c : wide) {
    // XML has no control characters, and Graphviz expands \N and the like.
    visible += llvm::sys::unicode::isPrintable(c) ? c : L'\uFFFD';
    if (c == L'\\')
      visible += c;
  }
  std::string narrow, result;
  llvm::convertWideToUTF8(visible, narrow);
  llvm::raw_string_ostream out(result);
  // Graphviz refuses an element with no text.
  llvm::printHTMLEscaped(narrow.empty() ? " " : narrow, out);
  return result;
}

const char *colorOf(const Ops &ops) {
  if (llvm::any_of(ops, isControl))
    return "#e6d9f5";
  if (llvm::any_of(ops,
                   llvm::IsaPred<ConvOp, MatmulOp, AttentionOp, SpanAttentionOp,
                                 PackedMatmulOp, WordMatmulOp, DepthwiseConvOp,
                                 WinogradConvOp>))
    return "#cfe2f7";
  if (llvm::any_of(ops, isAnchor))
    return "#d5eed8";
  auto isPointwise = [](mlir::Operation *op) {
    return op->hasTrait<trait::Pointwise>();
  };
  return llvm::any_of(ops, isPointwise) ? "#fdf0c8" : "#e9e9e9";
}

/// A box: what it does, in rows, over the types that it gives.
class Box {
public:
  void addRow(const std::string &title, const std::string &name,
              const char *color) {
    rows += llvm::formatv(R"(<tr><td bgcolor="{0}"><b>{1}</b><br/>)"
                          R"(<font point-size="10">{2}</font></td></tr>)",
                          color, escaped(title), escaped(name));
  }
  void addNote(const std::string &text) {
    rows += llvm::formatv(R"(<tr><td><font point-size="10" color="#444444">)"
                          "{0}</font></td></tr>",
                          escaped(text));
  }

  std::string rows;
};

/// Views are free, so a kernel shows them only if it does nothing but copy.
void addKernel(Box &box, KernelOp kernel) {
  auto all = kernel.getBody()->without_terminator();
  auto isView = [](mlir::Operation &op) { return op.hasTrait<trait::View>(); };
  if (llvm::all_of(all, isView))
    return box.addRow("copy", describe(kernel.getLoc()), colorOf({}));
  llvm::MapVector<mlir::Location, Ops> nodes;
  for (mlir::Operation &op : all)
    if (!isView(op))
      nodes[op.getLoc()].push_back(&op);
  for (const auto &[location, ops] : nodes)
    box.addRow(kindsOf(ops), describe(location), colorOf(ops));
}

Box boxOf(const Node &node) {
  Box box;
  if (auto kernel = mlir::dyn_cast<KernelOp>(node.ops.front())) {
    addKernel(box, kernel);
  } else {
    box.addRow(kindsOf(node.ops), node.name, colorOf(node.ops));
    for (mlir::Operation *op : node.ops)
      if (mlir::isa<ConvOp, MatmulOp>(op) && isWeight(op->getOperand(1)))
        box.addNote("weights " + typeOf(op->getOperand(1)).str());
  }
  for (mlir::Value result : node.results)
    box.addNote("→ " + typeOf(result).str());
  return box;
}

/// The first `depth` parts of a name such as "/encoder/layer.0/attention/Add".
llvm::StringRef scopeOf(llvm::StringRef name, size_t depth) {
  size_t end = 0;
  for (size_t next = 0;
       depth-- > 0 && (next = name.find('/', end + 1)) != name.npos;)
    end = next;
  return name.take_front(end);
}

/// Cuts `nodes` into at most `most` runs: where their scopes change, as deep as
/// that allows, or else evenly.
std::vector<llvm::ArrayRef<Node>> runsOf(llvm::ArrayRef<Node> nodes,
                                         size_t most) {
  auto cut = [&](auto belongs) {
    std::vector<llvm::ArrayRef<Node>> runs;
    for (llvm::ArrayRef<Node> rest = nodes; !rest.empty();
         rest = rest.drop_front(runs.back().size()))
      runs.push_back(rest.take_while(
          [&](const Node &node) { return belongs(rest.front(), node); }));
    return runs;
  };
  constexpr size_t deepest = 6, leastRuns = 8;
  for (size_t depth = deepest; depth > 0; --depth)
    if (auto runs = cut([&](const Node &first, const Node &node) {
          return scopeOf(first.name, depth) == scopeOf(node.name, depth);
        });
        runs.size() <= most && runs.size() >= leastRuns)
      return runs;
  return cut([&](const Node &first, const Node &node) {
    return size_t(&node - &first) < llvm::divideCeil(nodes.size(), most);
  });
}

/// Names the first and the last node of a run, and counts its anchors.
Box overviewOf(llvm::ArrayRef<Node> run) {
  if (run.size() == 1)
    return boxOf(run[0]);
  Ops all;
  llvm::MapVector<llvm::StringRef, size_t> anchors;
  for (const Node &node : run)
    for (mlir::Operation *root : node.ops)
      root->walk([&](mlir::Operation *op) {
        all.push_back(op);
        if (isAnchor(op) || mlir::isa<IfOp, LoopOp>(op))
          ++anchors[op->getName().stripDialect()];
      });
  Box box;
  box.addRow(std::to_string(run.size()) + " nodes", "from " + run.front().name,
             colorOf(all));
  box.addNote("to " + run.back().name);
  for (const auto &[name, count] : anchors)
    box.addNote(llvm::formatv("{0} × {1}", count, name));
  for (mlir::Value result : run.back().results)
    box.addNote("→ " + typeOf(result).str());
  return box;
}

class Dot {
public:
  Dot(mlir::func::FuncOp model, size_t maxBoxes) {
    size_t nodes = 0;
    for (mlir::func::FuncOp function : functionsOf(model, bodies))
      nodes += nodesOf(function.front()).size();
    // An overview is to fit a few screens.
    constexpr size_t maxRuns = 100;
    runs = maxBoxes > 0 && nodes > maxBoxes ? std::min(maxBoxes, maxRuns) : 0;
    out << "digraph model {\n"
           "graph [fontname=Helvetica, fontsize=11, ranksep=0.3, pad=0.2]\n"
           "node [fontname=Helvetica, fontsize=12, shape=plain]\n"
           "edge [color=\"#555555\", arrowsize=0.7]\n";
    addFunction(model);
    out << edges << "}\n";
  }

  std::string text;

private:
  size_t add(const Box &box) {
    out << count
        << R"( [label=<<table border="1" color="#777777" cellborder="0" )"
           R"(cellspacing="0" cellpadding="3">)"
        << box.rows << "</table>>]\n";
    return count++;
  }

  size_t addPort(const char *role, const std::string &name, mlir::Value value) {
    Box box;
    box.addRow(role, name, portColor);
    box.addNote(typeOf(value).str());
    return add(box);
  }

  /// An edge that stood inside a cluster would pull both its ends in.
  void connect(size_t from, size_t to, const char *style = "solid") {
    edges += llvm::formatv("{0} -> {1} [style={2}]\n", from, to, style);
  }

  void connect(llvm::ArrayRef<mlir::Value> values, size_t to) {
    std::set<size_t> sources;
    for (mlir::Value value : values)
      if (auto found = boxes.find(value); found != boxes.end())
        sources.insert(found->second);
    for (size_t source : sources)
      connect(source, to);
  }

  void addFunction(mlir::func::FuncOp function) {
    bool isBody = function.isPrivate();
    for (auto [index, argument] : llvm::enumerate(function.getArguments()))
      if (!isBody || !argument.use_empty())
        boxes[argument] = addPort(isBody ? "argument" : "input",
                                  inputName(function, index), argument);
    std::vector<Node> nodes = nodesOf(function.front());
    if (runs > 0)
      for (llvm::ArrayRef<Node> run : runsOf(nodes, runs))
        addNodes(run);
    else
      for (const Node &node : nodes)
        addBodies(node, addNodes(node));
    for (auto [index, result] :
         llvm::enumerate(function.front().getTerminator()->getOperands()))
      connect(result, addPort(isBody ? "result" : "output",
                              outputName(function, index), result));
  }

  size_t addNodes(llvm::ArrayRef<Node> run) {
    size_t box = add(overviewOf(run));
    llvm::SmallVector<mlir::Value> inputs;
    for (const Node &node : run)
      llvm::append_range(inputs, node.inputs);
    connect(inputs, box);
    for (const Node &node : run)
      for (mlir::Value result : node.results)
        boxes[result] = box;
    return box;
  }

  void addBodies(const Node &node, size_t caller) {
    mlir::Operation *op = node.ops.front();
    for (auto [index, body] : llvm::enumerate(bodiesOf(op, bodies))) {
      const char *role = mlir::isa<LoopOp>(op) ? "body"
                         : index == 0          ? "then"
                                               : "else";
      size_t first = count;
      out << "subgraph cluster" << clusters++
          << " {\nstyle=\"dashed,rounded\" color=\"#8a6bb8\" labeljust=l "
             "label=<<b>"
          << role << "</b> of " << escaped(node.name) << ">\n";
      addFunction(body);
      out << "}\n";
      if (count > first)
        connect(caller, first, "dashed");
    }
  }

  llvm::raw_string_ostream out{text};
  std::string edges;
  size_t count = 0, clusters = 0;
  /// The most boxes of an overview, or 0 for one box to a node.
  size_t runs;
  BodyIndex bodies;
  llvm::DenseMap<mlir::Value, size_t> boxes;
};

std::string temporaryFile(llvm::StringRef extension) {
  llvm::SmallString<128> path;
  if (std::error_code error =
          llvm::sys::fs::createTemporaryFile("rlx", extension, path))
    invalid("cannot create a temporary file: {0}", error.message());
  return path.str().str();
}

} // namespace

std::string drawSvg(const Graph &graph, size_t maxBoxes) {
  llvm::ErrorOr<std::string> dot = llvm::sys::findProgramByName("dot");
  if (!dot)
    invalid("--svg needs Graphviz, and its program 'dot' is not on the PATH; "
            "install the package graphviz");
  std::string input = temporaryFile("dot");
  llvm::FileRemover removeInput(input);
  std::string output = temporaryFile("svg"), problem;
  llvm::FileRemover removeOutput(output);
  writeFile(
      input,
      {Dot(modelFunction(detail::GraphAccess::module(graph)), maxBoxes).text});
  int status =
      llvm::sys::ExecuteAndWait(*dot, {*dot, "-Tsvg"}, std::nullopt,
                                {input, output, std::nullopt}, 0, 0, &problem);
  if (status != 0)
    invalid("'{0}' failed: {1}", *dot,
            problem.empty() ? "exit code " + std::to_string(status) : problem);
  return readFile(output)->getBuffer().str();
}

} // namespace rlx::cli
