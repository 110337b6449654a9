#include "api/Companions.h"
#include "ir/Fail.h"
#include "tools/rlx/Command.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/Process.h"

#include <csignal>
#include <unistd.h>

namespace rlx::cli {
namespace {

void preload() {
  // The other one would only find this missing in the middle of the program.
  providerLibrary();
  std::string list = preloadLibrary();
  if (list.find_first_of(": ") != std::string::npos) {
    // LD_PRELOAD has no way to quote, but takes a bare name too.
    std::filesystem::path library = list;
    std::string folders = library.parent_path();
    if (folders.find_first_of(":;") != std::string::npos)
      unsupported("the loader cannot preload '{0}', which has a colon in its "
                  "path",
                  list);
    if (auto others = llvm::sys::Process::GetEnv("LD_LIBRARY_PATH");
        others && !others->empty())
      folders = *others + ":" + folders;
    setenv("LD_LIBRARY_PATH", folders.c_str(), /*replace=*/1);
    list = library.filename();
  }
  if (auto others = llvm::sys::Process::GetEnv("LD_PRELOAD"))
    list = *others + ":" + list;
  setenv("LD_PRELOAD", list.c_str(), /*replace=*/1);
}

class Exec : public Command {
public:
  Exec()
      : Command("exec", "Run a program with rlx in its ONNX Runtime sessions",
                "  rlx exec sherpa-onnx-offline --help\n") {}

  int takeVerbatim(int argc, char **argv) override {
    int first = argc > 2 && llvm::StringRef(argv[2]) == "--" ? 3 : 2;
    words = argv + first;
    return std::min(argc, first + 1);
  }

  void execute() override {
    preload();
    // The program would inherit that these are ignored.
    auto onPipe = std::signal(SIGPIPE, SIG_DFL);
    std::signal(SIGXFSZ, SIG_DFL);
    execvp(words[0], words);
    std::string reason = llvm::sys::StrError();
    std::signal(SIGPIPE, onPipe);
    invalid("cannot run '{0}': {1}", words[0], reason);
  }

private:
  cl::opt<std::string> program{cl::Positional, cl::Required,
                               cl::desc("<program> [arguments...]"),
                               cl::sub(*this)};
  char **words = nullptr;
};

} // namespace

std::unique_ptr<Command> makeExec() { return std::make_unique<Exec>(); }

} // namespace rlx::cli
