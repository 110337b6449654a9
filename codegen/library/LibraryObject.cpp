#include "codegen/library/LibraryObject.h"
#include "codegen/library/Embedded.h"
#include "codegen/library/Tables.h"
#include "codegen/llvm/Objects.h"
#include "ir/Limits.h"
#include "passes/target/MemoryPlan.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

namespace rlx {
namespace {

/// Those of the target's features that the runtime can check a CPU for.
std::vector<std::string> checkableFeatures(const Target &target) {
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  bool isX86 = machine->getTargetTriple().isX86();
  std::vector<std::string> features;
  auto add = [&](bool applies, const std::string &name) {
    if (applies && machine->getMCSubtargetInfo()->checkFeatures("+" + name))
      features.push_back(name);
  };
#define X86(name, ...) add(isX86, name);
#define AARCH64(name, ...) add(!isX86, name);
#include "runtime/library/features.def"
  return features;
}

/// Points the section at bytes that are to follow the file. LLVM would copy
/// them several times over.
void extendWith(std::string &object, llvm::StringRef name, size_t bytes) {
  object.resize(llvm::alignTo(object.size(), bufferAlignment));
  auto file = llvm::cantFail(llvm::object::ELF64LEFile::create(object));
  for (const auto &section : llvm::cantFail(file.sections()))
    if (llvm::cantFail(file.getSectionName(section)) == name) {
      auto &header = const_cast<llvm::object::ELF64LE::Shdr &>(section);
      header.sh_offset = object.size();
      header.sh_size = bytes;
    }
}

/// Names stand only in comments, escaped, on lines that end with a bracket.
std::string headerFor(const Interface &interface, const std::string &symbol) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << abiHeader() << "\n";
  for (auto [role, ports] : {std::pair("input", &interface.inputs),
                             std::pair("output", &interface.outputs)})
    for (size_t number = 0; const Port &port : *ports) {
      if (port.hasDefault)
        continue;
      out << "// " << role << " " << number++ << ": \"";
      llvm::printEscapedString(port.name, out);
      out << "\", ";
      llvm::printEscapedString(port.type.str(), out);
      out << "\n";
    }
  out << "#ifdef __cplusplus\nextern \"C\"\n#endif\nconst rlx_model *" << symbol
      << "(void);\n";
  return text;
}

bool calls(const llvm::Module &module, llvm::StringRef prefix) {
  return llvm::any_of(module, [&](const llvm::Function &function) {
    return function.isDeclaration() && function.getName().starts_with(prefix);
  });
}

void link(llvm::Module &module, std::string_view bitcode, unsigned flags) {
  auto part = llvm::cantFail(
      llvm::parseBitcodeFile({bitcode, "runtime"}, module.getContext()));
  part->setTargetTriple(module.getTargetTriple());
  if (llvm::Linker::linkModules(module, std::move(part), flags))
    internalError("the runtime could not be linked");
}

/// `source` is the program's code, in the LLVM dialect.
LibraryObject withRuntime(mlir::ModuleOp source, const Program &program,
                          const Interface &interface, const Target &target,
                          llvm::ArrayRef<std::string> symbols) {
  // The runtime has only the baseline's instructions, so that it can tell a CPU
  // which lacks the kernels'.
  Target baseline = Target::of({"", target.triple});
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = toLLVMIR(source, baseline, context);
  std::vector<std::string> features = checkableFeatures(target);
  for (llvm::Function &function : *module) {
    function.addFnAttr("tune-cpu", target.cpu);
    if (!features.empty())
      function.addFnAttr("target-features", "+" + llvm::join(features, ",+"));
  }
  bool isX86 = module->getTargetTriple().isX86();
  link(*module, runtimeBitcode(isX86), llvm::Linker::None);
  bool needsRe2 = calls(*module, "rlx_text_regex_");
  if (needsRe2 && isX86 != llvm::Triple(llvm::sys::getProcessTriple()).isX86())
    exhausted("the model has a regular expression, for which a library needs "
              "RE2; compile it on a machine of the target's architecture");
  if (needsRe2)
    link(*module, regexBitcode(), llvm::Linker::LinkOnlyNeeded);
  if (calls(*module, "rlx_text_"))
    link(*module, textBitcode(isX86), llvm::Linker::LinkOnlyNeeded);
  if (target.gpu)
    link(*module, vulkanBitcode(isX86), llvm::Linker::None);
  defineModel(*module, program, interface, features, target.gpu);

  for (llvm::GlobalValue &value : module->global_values())
    if (!value.isDeclaration() && !value.hasLocalLinkage() &&
        !value.hasAppendingLinkage())
      value.setLinkage(llvm::GlobalValue::InternalLinkage);
  // A linker would drop a group that another object has too.
  for (llvm::GlobalObject &object : module->global_objects())
    object.setComdat(nullptr);
  for (const std::string &symbol : symbols)
    llvm::GlobalAlias::create(llvm::GlobalValue::ExternalLinkage, symbol,
                              module->getFunction("rlx_get_model"));

  // The runtime has inline assembly.
  LLVMInitializeX86AsmParser();
  LLVMInitializeAArch64AsmParser();
  LibraryObject object{compileToObject(*module, baseline), program.weights,
                       headerFor(interface, symbols.front()), needsRe2,
                       program.kernels};
  extendWith(object.head, weightsSection(*module), object.weights.byteSize());
  return object;
}

} // namespace

LibraryObject LibraryObject::compile(mlir::ModuleOp source,
                                     const PipelineOptions &options,
                                     llvm::ArrayRef<std::string> symbols) {
  Interface interface = Interface::of(modelFunction(source), options.variant);
  LibraryObject object;
  Program::lower(source, options, [&](Program &program, const Target &target) {
    object = withRuntime(source, program, interface, target, symbols);
  });
  return object;
}

} // namespace rlx
