#include "dialect/Model.h"
#include "dialect/saved/Canonical.h"
#include "dialect/saved/Extent.h"
#include "dialect/saved/Forms.h"
#include "dialect/saved/Version.h"
#include "ir/Limits.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

namespace rlx {
namespace {

constexpr llvm::StringLiteral versionComment = "// rlx format ";

/// Bounds what aliases stand for before MLIR parses them, as its messages write
/// them out. A definition is taken to last until the next, or its first use.
class Aliases {
public:
  /// Notes `#name` or `!name` inside `brackets`. Gives what it stands for.
  Extent mention(llvm::StringRef name, size_t brackets) {
    auto found = known.find(name);
    if (found == known.end()) {
      if (brackets == 0 && !name.contains('.'))
        open = &known[name];
      return {};
    }
    if (open == &found->second)
      open = nullptr;
    Extent part{found->second.depth + brackets + 1,
                found->second.bytes + Extent::bytesOfAny};
    include(part);
    return part;
  }

  void include(const Extent &part) {
    if (open)
      open->include(part);
  }

private:
  llvm::StringMap<Extent> known;
  Extent *open = nullptr;
};

bool continuesName(char c) {
  return llvm::isAlnum(c) || llvm::StringRef("$._-").contains(c);
}

/// MLIR's parser recurses on each bracket, and on each operator of an affine
/// expression, which no model holds.
void checkNesting(llvm::StringRef text, llvm::StringRef name) {
  constexpr llvm::StringLiteral openers = "([{<", closers = ")]}>";
  auto refuse = [&](size_t at, const std::string &why) {
    llvm::StringRef before = text.take_front(at);
    invalid("{0}:{1}:{2}: {3}", name, before.count('\n') + 1,
            at - before.rfind('\n'), why);
  };
  std::string awaited;
  Aliases aliases;
  for (size_t i = 0; i < text.size(); ++i) {
    llvm::StringRef rest = text.drop_front(i);
    if (text[i] == '"') {
      size_t start = i;
      for (++i; i < text.size() && text[i] != '"'; ++i)
        i += text[i] == '\\';
      aliases.include({0, static_cast<double>(i - start)});
    } else if (text[i] == '#' || text[i] == '!') {
      size_t length = rest.drop_front().take_while(continuesName).size();
      Extent extent =
          aliases.mention(rest.take_front(length + 1), awaited.size());
      if (std::string excess = extent.excess(); !excess.empty())
        refuse(i, excess);
    } else if (rest.starts_with("//")) {
      i += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("->")) {
      ++i;
    } else if (rest.starts_with("affine_map") ||
               rest.starts_with("affine_set")) {
      refuse(i, "a model holds no affine maps or sets");
    } else if (openers.contains(text[i])) {
      awaited.push_back(closers[openers.find(text[i])]);
      if (awaited.size() > maxTextDepth)
        refuse(i,
               llvm::formatv("brackets nest more than {0} deep", maxTextDepth));
    } else if (awaited.ends_with(text[i])) {
      awaited.pop_back();
    }
  }
}

uint64_t versionOf(llvm::StringRef text, llvm::StringRef name) {
  try {
    return versionOfText(text);
  } catch (const Error &error) {
    throw Error(error.kind(), name.str() + ": " + error.what());
  }
}

} // namespace

uint64_t versionOfText(llvm::StringRef text) {
  uint64_t version = formatVersion;
  if (text.consume_front(versionComment) && !text.consumeInteger(10, version))
    checkVersion(version);
  return version;
}

std::string toText(const Canonical &model) {
  std::string plain;
  llvm::raw_string_ostream printed(plain);
  mlir::AsmState::LocationMap starts;
  mlir::AsmState state(model.module(), mlir::OpPrintingFlags(), &starts);
  model.module()->print(printed, state);

  // MLIR would give every op a location, as a number to look up at the end. A
  // name reads better in place, and an op without one then keeps its line.
  std::map<unsigned, mlir::LocationAttr> namesByLine;
  model.module().walk([&](mlir::Operation *op) {
    if (!nodeNameOf(op->getLoc()).empty() && op->getNextNode())
      namesByLine[starts[op->getNextNode()].first - 1] = op->getLoc();
  });
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << versionComment << formatVersion << "\n";
  unsigned number = 0;
  for (llvm::StringRef rest = plain; !rest.empty();) {
    auto [line, next] = rest.split('\n');
    stream << line;
    if (auto name = namesByLine.find(++number); name != namesByLine.end())
      stream << ' ' << name->second;
    stream << '\n';
    rest = next;
  }
  return text;
}

OwnedModule fromText(mlir::MLIRContext &context, llvm::StringRef text,
                     llvm::StringRef name) {
  text.consume_front("\xEF\xBB\xBF");
  uint64_t version = versionOf(text, name);
  checkNesting(text, name);
  llvm::SourceMgr sources;
  // The lexer needs the zero that ends a copy.
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, name),
                             llvm::SMLoc());
  OwnedModule module;
  throwOnFailure(context, Error::Kind::Invalid, [&] {
    module = mlir::parseSourceFile<mlir::ModuleOp>(
        sources, mlir::ParserConfig(&context, /*verifyAfterParse=*/false));
    return mlir::success(static_cast<bool>(module));
  });
  upgrade(*module, version);
  checkLoaded(*module);
  return module;
}

mlir::Attribute attributeFromText(mlir::MLIRContext &context,
                                  llvm::StringRef text) {
  checkNesting(text, "text");
  std::optional<std::string> message;
  mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &found) {
    message = message.value_or(found.str());
  });
  size_t length = 0;
  mlir::Attribute attribute = mlir::parseAttribute(text, &context, {}, &length);
  if (!attribute || length != text.size())
    invalid("cannot read {0}: {1}", text.take_front(200),
            message.value_or("there is more after its end"));
  return attribute;
}

} // namespace rlx
