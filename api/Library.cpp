#include "api/Library.h"

#include "api/Files.h"
#include "api/Variants.h"
#include "builder/GraphAccess.h"
#include "codegen/Reproducer.h"
#include "codegen/library/LibraryObject.h"
#include "dialect/saved/Canonical.h"
#include "ir/Fail.h"
#include "rlx/library.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <dlfcn.h>
#include <re2/re2.h>

namespace fs = std::filesystem;

namespace rlx {
namespace {

std::string symbolFor(const LibraryOptions &library) {
  std::string name =
      library.name.empty() ? library.path.stem().string() : library.name;
  if (library.name.empty() && name.starts_with("lib") && name != "lib")
    name.erase(0, 3);
  for (char &c : name)
    c = llvm::isAlnum(c) ? c : '_';
  if (!library.name.empty() && name != library.name)
    invalid("a library's name has only letters, digits and _, found '{0}'",
            library.name);
  return "rlx_model_" + name;
}

std::string findLinker(std::string name, const TargetName &target) {
  llvm::Triple triple(Target::of(target).triple);
  if (name.empty())
    name =
        triple.getArch() ==
                llvm::Triple(llvm::sys::getProcessTriple()).getArch()
            ? "cc"
            : triple.getArchTypeName(triple.getArch()).str() + "-linux-gnu-gcc";
  llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(name);
  if (!path || !llvm::sys::fs::can_execute(*path))
    invalid("a .so needs a C compiler to link it, and '{0}' was not found; "
            "install it, name another with --linker, or write a .o or a .a",
            name);
  return *path;
}

/// The very file that rlx uses, as RE2's interface differs between releases.
std::string re2Library() {
  Dl_info found{};
  dladdr(reinterpret_cast<void *>(&RE2::QuoteMeta), &found);
  return found.dli_fname;
}

void link(const std::string &linker, const StagedFile &object,
          const StagedFile &result, bool needsRe2) {
  // A file of no known extension goes to the linker, which prints its errors.
  std::string input = fs::absolute(object.location()),
              output = fs::absolute(result.location()), re2 = re2Library(),
              problem;
  std::vector<llvm::StringRef> words{linker, "-shared",     input, "-o",
                                     output, "-Wl,-z,defs", "-lm", "-pthread"};
  if (needsRe2)
    llvm::append_values(words, re2, "-l:libstdc++.so.6");
  int status = llvm::sys::ExecuteAndWait(linker, words, std::nullopt, {}, 0, 0,
                                         &problem);
  if (status != 0)
    invalid("the linker '{0}' failed: {1}", linker,
            problem.empty() ? "exit code " + std::to_string(status) : problem);
}

/// The start of an archive of one object: the index, and the object's heading.
/// llvm::writeArchive needs the object in one piece of memory.
std::string archiveHead(const std::string &symbol, size_t objectBytes) {
  std::string head = "!<arch>\n";
  llvm::raw_string_ostream out(head);
  auto heading = [&](const char *name, size_t bytes) {
    out << llvm::formatv("{0,-16}{1,-12}{1,-6}{1,-6}{2,-8}{3,-10}`\n", name, 0,
                         644, bytes);
  };
  size_t indexBytes = llvm::alignTo(8 + symbol.size() + 1, 2);
  heading("/", indexBytes);
  size_t objectStart = head.size() + indexBytes;
  llvm::support::endian::write<uint32_t>(out, {1, uint32_t(objectStart)},
                                         llvm::endianness::big);
  out << symbol;
  head.resize(objectStart);
  heading("model.o/", objectBytes);
  return head;
}

} // namespace

TargetName libraryTarget(const std::string &cpu, const std::string &triple) {
  return {cpu, !cpu.empty() && triple.empty() ? llvm::sys::getProcessTriple()
                                              : triple};
}

std::vector<std::string> compileLibrary(const Graph &graph,
                                        const CompileOptions &options,
                                        const LibraryOptions &library) {
  std::string kind = extensionOf(library.path);
  if (!llvm::is_contained({".so", ".o", ".a"}, kind))
    invalid("cannot write '{0}': a library's name ends with .so, .o or .a",
            library.path.string());
  TargetName target = libraryTarget(options.cpu, library.target);
  std::vector<std::string> symbols{symbolFor(library)}, notices;
  std::string linker;
  if (kind == ".so") {
    linker = findLinker(library.linker, target);
    symbols.emplace_back(RLX_MODEL_SYMBOL);
  }

  // The user did not name this file, and it may be one of their own.
  fs::path headerPath = fs::path(library.path).replace_extension(".h");
  if (std::error_code ignored;
      fs::is_regular_file(headerPath, ignored) &&
      !readFile(headerPath)->getBuffer().contains("#define RLX_LIBRARY_H"))
    invalid("cannot write '{0}': its header would replace '{1}', which rlx "
            "did not write",
            library.path.string(), headerPath.string());

  Graph copy = graph.clone();
  PipelineOptions pipeline = pipelineFor(options, target, notices);
  LibraryObject object =
      reproducibly(detail::GraphAccess::module(graph), pipeline, [&] {
        return LibraryObject::compile(detail::GraphAccess::module(copy),
                                      pipeline, symbols);
      });
  llvm::StringRef weights = bytesOf(object.weights);
  size_t bytes = object.head.size() + weights.size();
  StagedFile file(library.path), header(headerPath);
  if (kind == ".o") {
    file.write({object.head, weights});
  } else if (kind == ".a") {
    if (bytes > 9'999'999'999)
      unsupported("an archive holds less than 10 GB; write a .o");
    file.write({archiveHead(symbols.front(), bytes), object.head, weights,
                bytes % 2 ? "\n" : ""});
  } else {
    file.write({});
    StagedFile unlinked(fs::path(library.path) += ".o");
    unlinked.write({object.head, weights});
    object.weights = {};
    link(linker, unlinked, file, object.needsRe2);
  }
  if (!pipeline.target.gpu.empty())
    noteKernelsOnHost(object.kernels, notices);
  if (object.needsRe2)
    notices.push_back("the model has a regular expression, so the library "
                      "needs libstdc++ and " +
                      re2Library());
  header.write({object.header});
  file.commit();
  header.commit();
  return notices;
}

} // namespace rlx
