#include "tools/rlx/Options.h"

namespace rlx::cli {
namespace {

/// As sha256sum does it, so that any name stays on one line.
std::string lineFor(const std::string &hash, llvm::StringRef name) {
  std::string escaped;
  for (char c : name)
    escaped += c == '\\'   ? "\\\\"
               : c == '\n' ? "\\n"
               : c == '\r' ? "\\r"
                           : std::string{c};
  return (escaped == name ? "" : "\\") + hash + "  " + escaped + "\n";
}

class Hash : public Command {
public:
  Hash()
      : Command("hash", "Print each model's structural hash, and its name",
                "  rlx hash model.onnx model.rlx\n") {}

  void execute() override {
    for (const std::string &path : paths) {
      Graph graph = flags.load(path);
      llvm::outs() << lineFor(
          withProgress("hashing", [&] { return hashGraph(graph); }), path);
    }
  }

private:
  cl::list<std::string> paths{cl::Positional, cl::OneOrMore,
                              cl::desc("MODEL..."), cl::sub(*this)};
  LoadFlags flags{*this};
};

} // namespace

std::unique_ptr<Command> makeHash() { return std::make_unique<Hash>(); }

} // namespace rlx::cli
