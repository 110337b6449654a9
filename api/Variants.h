#ifndef RLX_API_VARIANTS_H
#define RLX_API_VARIANTS_H

#include "api/Cache.h"
#include "api/CacheEntry.h"
#include "api/ModelSource.h"
#include "api/Session.h"
#include "rlx/Executable.h"

#include <list>
#include <mutex>

namespace rlx {

/// A sentence on the kernels that a program for a GPU leaves to the CPU, if
/// any.
void noteKernelsOnHost(llvm::ArrayRef<KernelSummary> kernels,
                       std::vector<std::string> &notices);

/// Adds to `notices` what it cannot grant.
PipelineOptions pipelineFor(const CompileOptions &options, TargetName target,
                            std::vector<std::string> &notices);

/// A model, and the programs that have been compiled from it. The first is for
/// its usual case. Each other case is compiled when a call meets it.
class Variants {
public:
  /// An ONNX model is imported only if the cache does not have it.
  Variants(OpenModel model, Pinner pin, const CompileOptions &options);

  /// What to do with a planned session. It returns a guard that failed, if any.
  using Action = llvm::function_ref<const Condition *()>;
  /// Plans `session` for `given` with the variant that they need, and does
  /// `action`: again with another variant, each time that it loses a bet.
  /// Throws if they do not fit. It may be called from any thread.
  void serve(Session &session, std::span<const Tensor> given, Action action);

  const Cases &model() const { return *cases; }
  std::vector<std::string> notices;
  const std::optional<Device> device;

private:
  using Loaded = std::shared_ptr<const LoadedProgram>;
  Loaded programFor(Case &wanted, std::span<const Tensor> given);
  Loaded find(const Case &wanted);
  void open(const OnnxModel &model, Pinner pin);
  CacheEntry compile(const Graph &model);
  CacheEntry findOrCompile(const Graph &model, const Specialization &variant);
  CacheEntry keep(const std::optional<std::string> &key,
                  CacheEntry entry) const;
  Loaded load(CacheEntry entry);

  std::optional<Cases> cases;
  PipelineOptions pipeline;
  std::optional<Cache> cache;
  /// Guards the three above. A call that has its program never waits for it.
  std::mutex compiling;

  /// Null for a model that needs a call's shapes.
  Loaded usual;
  using Entry = std::pair<Case, Loaded>;
  /// The one that was last planned with comes first.
  std::list<Entry> others;
  std::mutex listing;
};

} // namespace rlx

#endif // RLX_API_VARIANTS_H
