#include "provider/Provider.h"

#include "api/Engine.h"
#include "api/NoFork.h"
#include "ir/Fail.h"
#include "provider/Part.h"
#include "provider/Partition.h"
#include "provider/Status.h"
#include "provider/names.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace rlx::ort;

namespace rlx::provider {
namespace {

/// The importer names all the nodes that it can reach, so few are needed.
constexpr int maxRounds = 32;

bool choose(llvm::StringRef key, llvm::StringRef value, llvm::StringRef yes,
            llvm::StringRef no) {
  if (!value.equals_insensitive(yes) && !value.equals_insensitive(no))
    invalid("rlx's option '{0}' should be {1} or {2}, found '{3}'", key, yes,
            no, value);
  return value.equals_insensitive(yes);
}

} // namespace

Provider::Provider(const OrtSessionOptions *session) : OrtEp{RLX_PROVIDER_API} {
  auto entries = make(api().ReleaseKeyValuePairs,
                      api().GetSessionOptionsConfigEntries, session);
  const char *const *keys = nullptr, *const *values = nullptr;
  size_t count = 0;
  api().GetKeyValuePairs(entries.get(), &keys, &values, &count);
  for (size_t i = 0; i < count; ++i)
    if (llvm::StringRef key = keys[i]; key.consume_front(RLX_PROVIDER_PREFIX))
      readOption(key, llvm::StringRef(values[i]).trim());

  GetName = [](const OrtEp *) noexcept { return RLX_PROVIDER_NAME; };
  GetCapability = [](OrtEp *self, const OrtGraph *graph,
                     OrtEpGraphSupportInfo *claims) noexcept {
    return statusOf(
        [&] { static_cast<Provider *>(self)->claim(graph, claims); });
  };
  Compile = [](OrtEp *self, const OrtGraph **, const OrtNode **fused,
               size_t count, OrtNodeComputeInfo **parts, OrtNode **) noexcept {
    return statusOf([&] {
      for (size_t i = 0; i < count; ++i)
        parts[i] = static_cast<Provider *>(self)->takePart(fused[i]);
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp *, OrtNodeComputeInfo **parts,
                               size_t count) noexcept {
    for (OrtNodeComputeInfo *part : std::span(parts, count))
      delete static_cast<Part *>(part);
  };
}

void Provider::readOption(llvm::StringRef key, llvm::StringRef value) {
  if (key == "threads") {
    if (value.getAsInteger(10, options.threads))
      invalid("rlx's option 'threads' should be a whole number, found '{0}'",
              value);
    options.threads = detail::Engine::threadCount(options.threads);
  } else if (key == "precision") {
    options.precision =
        choose(key, value, "bf16", "f32") ? Precision::BF16 : Precision::F32;
  } else if (key == "winograd") {
    options.winograd = choose(key, value, "1", "0");
  } else if (key == "cache") {
    options.cache = choose(key, value, "1", "0");
  } else if (key == "notes") {
    wantsNotes = choose(key, value, "1", "0");
  } else if (key == "summary") {
    if (choose(key, value, "1", "0"))
      summarizeAtExit(tally);
  } else {
    invalid("rlx has no option '{0}'; it has threads, precision, winograd, "
            "cache, notes and summary",
            key);
  }
}

std::vector<NodeSet> Provider::compileParts(SourceGraph &graph) {
  std::map<NodeSet, Executable> compiled;
  std::vector<NodeSet> parts;
  for (int round = 1; round <= maxRounds; ++round) {
    parts = partition(graph);
    bool hasFailed = false;
    for (const NodeSet &set : parts) {
      if (compiled.contains(set))
        continue;
      try {
        Tensor model = graph.modelOf(set);
        compiled.emplace(
            set, compileModelFromBytes(
                     {static_cast<char *>(model.data()), model.byteSize()},
                     options));
      } catch (const Error &error) {
        if (!graph.blame(error.what()))
          for (size_t node : set)
            graph.nodes[node].obstacle = error.what();
        hasFailed = true;
        // The others may be about to change.
        if (round < maxRounds)
          break;
      }
    }
    if (!hasFailed)
      break;
  }
  llvm::erase_if(parts,
                 [&](const NodeSet &set) { return !compiled.contains(set); });
  for (const NodeSet &set : parts)
    for (const Port &output : compiled.at(set).outputs())
      claimed.insert_or_assign(output.name,
                               std::pair(compiled.at(set), set.size()));
  return parts;
}

void Provider::claim(const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
  // A body is offered first, and then again inside its node.
  if (get<const OrtNode *>(api().Graph_GetParentNode, graph))
    return;
  NoFork locking;
  const char *path = get<const char *>(api().Graph_GetModelPath, graph);
  tally->model =
      path && *path
          ? path
          : llvm::formatv("the graph '{0}'",
                          get<const char *>(api().Graph_GetName, graph))
                .str();
  claimed.clear();
  SourceGraph source(graph);
  std::vector<NodeSet> parts = compileParts(source);
  OrtNodeFusionOptions fusion{RLX_PROVIDER_API,
                              /*drop_constant_initializers=*/true};
  for (const NodeSet &set : parts) {
    auto members = llvm::map_to_vector(
        set, [&](size_t node) { return source.nodes[node].node; });
    check(api().GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(
        claims, members.data(), members.size(), &fusion));
  }
  report(source, parts);
}

void Provider::report(const SourceGraph &graph,
                      const std::vector<NodeSet> &parts) {
  // ONNX Runtime asks again each time that it has inlined functions.
  tally->nodes = tally->nodesTaken + graph.nodes.size() - tally->parts;
  auto left = llvm::find_if(graph.nodes, [](const SourceNode &node) {
    return !node.isTaken && !node.obstacle.empty();
  });
  if (!wantsNotes || left == graph.nodes.end() || std::exchange(hasNoted, true))
    return;
  std::string line =
      llvm::formatv("rlx: {0} runs {1}in ONNX Runtime: {2}", tally->model,
                    parts.empty() ? "" : "partly ", left->obstacle);
  llvm::replace(line, '\n', ' ');
  std::fputs((line + "\n").c_str(), stderr);
}

OrtNodeComputeInfo *Provider::takePart(const OrtNode *fused) {
  std::vector<const OrtValueInfo *> outputs = outputsOf(fused);
  auto found = claimed.find(nameOf(outputs.empty() ? nullptr : outputs[0]));
  if (found == claimed.end())
    internalError("ONNX Runtime has fused nodes that rlx did not claim");
  const auto &[executable, nodes] = found->second;
  tally->nodesTaken += nodes;
  ++tally->parts;
  return new Part(executable, fused, tally);
}

} // namespace rlx::provider
