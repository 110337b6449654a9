#ifndef RLX_FRONTEND_ONNX_PINADVICE_H
#define RLX_FRONTEND_ONNX_PINADVICE_H

#include "rlx/Graph.h"

#include "llvm/ADT/StringRef.h"

#include <onnx/onnx_pb.h>

namespace rlx::importer {

struct Advice {
  std::string text;
  /// The symbols that it says to pin.
  std::set<std::string> symbols;
};

/// If `problem` says that a size or a value must be known before the run, a
/// clause on the model's inputs that decide it. Otherwise nothing.
Advice pinAdvice(llvm::StringRef problem, const onnx::GraphProto &body,
                 const std::vector<Port> &inputs);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_PINADVICE_H
