#include "codegen/library/Tables.h"
#include "codegen/Passes.h"
#include "ir/Fail.h"
#include "passes/target/MemoryPlan.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace rlx {
namespace {

std::string failureOf(const Condition &guard) {
  if (guard.relation != Relation::Stretches)
    return guard.message();
  return llvm::formatv("{0}; the library assumes that {1} equals {2}",
                       guard.message(), guard.lhs.str(),
                       stretches(guard.lhs, guard.rhs) ? "1" : guard.rhs.str());
}

struct ConstantWriter {
  using Word = llvm::Constant *;

  llvm::Constant *number(uint64_t value) const {
    return llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), value);
  }

  llvm::GlobalVariable *addressOf(llvm::Constant *value) const {
    return new llvm::GlobalVariable(module, value->getType(), true,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }

  llvm::Constant *text(llvm::StringRef value) const {
    return addressOf(llvm::ConstantDataArray::getString(context, value));
  }

  llvm::GlobalVariable *table(llvm::ArrayRef<Word> words) const {
    llvm::GlobalVariable *table =
        addressOf(llvm::ConstantStruct::getAnon(context, words));
    table->setAlignment(llvm::Align(8));
    return table;
  }

  llvm::Constant *weights() const {
    llvm::GlobalVariable *standIn = addressOf(number(1));
    standIn->setSection(weightsSection(module));
    standIn->setAlignment(llvm::Align(bufferAlignment));
    return standIn;
  }

  /// As an rlx_gpu_traits.
  llvm::Constant *needsOf(Gpu gpu) const {
    gpu.threads = gpu.groupThreads();
    std::vector<Word> words;
    for (int64_t trait :
         std::bit_cast<std::array<int64_t, sizeof(gpu) / 8>>(gpu))
      words.push_back(number(trait));
    return table(words);
  }

  llvm::Module &module;
  llvm::LLVMContext &context = module.getContext();
};

} // namespace

llvm::StringRef weightsSection(const llvm::Module &module) {
  // Linkers keep x86's large data from coming between code and what it reaches
  // with 32 bits.
  return module.getTargetTriple().isX86() ? ".lrodata.rlx" : ".rodata.rlx";
}

void defineModel(llvm::Module &module, const Program &program,
                 const Interface &interface,
                 llvm::ArrayRef<std::string> features,
                 const std::optional<Gpu> &gpu) {
  ConstantWriter w{module};
  auto function = [&](llvm::StringRef name) -> llvm::Constant * {
    return module.getFunction(name);
  };
  auto forSession =
      describeProgram(w, program, interface, function(sizesFunctionName),
                      function(runFunctionName));
  // rlx_model has the ports in the form that rlx_program starts with.
  auto ports = llvm::ArrayRef(forSession)
                   .take_front(offsetof(rlx_program, input_numbers) / 8);
  WordsOf<ConstantWriter> words{w.number(RLX_ABI_VERSION)};
  llvm::append_range(words, ports);
  for (const char *name : {"rlx_library_create", "rlx_library_destroy",
                           "rlx_library_plan", "rlx_library_run"})
    words.push_back(function(name));
  llvm::append_range(words, forSession);
  llvm::append_values(
      words, w.weights(), w.number(program.weights.byteSize()),
      describeTexts(w, program.dataSymbols),
      describeTexts(w, llvm::map_to_vector(program.guards, failureOf)),
      describeTexts(w, features));
  if (gpu)
    llvm::append_values(words, module.getNamedGlobal("rlxDeviceCalls"),
                        w.needsOf(*gpu));
  else
    words.insert(words.end(), 2, w.number(0));

  llvm::GlobalVariable *description = w.table(words);
  llvm::GlobalVariable *declared = module.getNamedGlobal("rlxModel");
  if (module.getDataLayout().getTypeAllocSize(declared->getValueType()) !=
      module.getDataLayout().getTypeAllocSize(description->getValueType()))
    internalError("the runtime expects another description of the model");
  declared->replaceAllUsesWith(description);
  declared->eraseFromParent();
}

} // namespace rlx
