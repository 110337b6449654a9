#ifndef RLX_PROVIDER_PROVIDER_H
#define RLX_PROVIDER_PROVIDER_H

#include "provider/SourceGraph.h"
#include "provider/Summary.h"
#include "rlx/Executable.h"

namespace rlx::provider {

/// rlx in one session of ONNX Runtime.
class Provider : public OrtEp {
public:
  /// Throws if an option is wrong.
  explicit Provider(const OrtSessionOptions *session);

private:
  void readOption(llvm::StringRef key, llvm::StringRef value);
  /// Compiles the parts that it claims, as a failure after this would fail the
  /// session.
  void claim(const OrtGraph *graph, OrtEpGraphSupportInfo *claims);
  std::vector<NodeSet> compileParts(SourceGraph &graph);
  OrtNodeComputeInfo *takePart(const OrtNode *fused);
  void report(const SourceGraph &graph, const std::vector<NodeSet> &parts);

  CompileOptions options;
  bool wantsNotes = false, hasNoted = false;
  std::shared_ptr<Tally> tally = std::make_shared<Tally>();
  /// By the names of their outputs.
  llvm::StringMap<std::pair<Executable, size_t>> claimed;
};

} // namespace rlx::provider

#endif // RLX_PROVIDER_PROVIDER_H
