#ifndef RLX_API_VARIANTS_H
#define RLX_API_VARIANTS_H

#include "api/Cache.h"
#include "api/Session.h"
#include "rlx/Executable.h"

#include <list>
#include <mutex>

namespace rlx {

/// Adds to `notices` what it cannot grant.
PipelineOptions pipelineFor(const CompileOptions &options,
                            const TargetName &target,
                            std::vector<std::string> &notices);

/// A model, and the programs that have been compiled from it. The first assumes
/// the usual case: no default is fed, and no symbol is a 1 that stretches. Each
/// other case is compiled when a call meets it.
class Variants {
public:
  Variants(const Graph &graph, const CompileOptions &options);

  /// Plans `session` for `given`, with the variant that they need. Throws if
  /// they do not fit. It may be called from any thread.
  void plan(Session &session, std::span<const Tensor> given);

  std::vector<Port> inputs, outputs;
  std::vector<std::string> notices;

private:
  std::shared_ptr<const LoadedProgram>
  programFor(const Specialization &variant);
  std::shared_ptr<const LoadedProgram> find(const Specialization &variant);
  std::shared_ptr<const LoadedProgram> load(const Graph &model,
                                            const Specialization &variant);

  /// Dropped, with its weights, if no call can need another variant.
  std::optional<Graph> source;
  PipelineOptions pipeline;
  std::optional<Cache> cache;
  /// Guards the three above. A call that has its program never waits for it.
  std::mutex compiling;

  std::shared_ptr<const LoadedProgram> usual;
  using Entry = std::pair<Specialization, std::shared_ptr<const LoadedProgram>>;
  /// The one that was last planned with comes first.
  std::list<Entry> others;
  std::mutex listing;
};

} // namespace rlx

#endif // RLX_API_VARIANTS_H
