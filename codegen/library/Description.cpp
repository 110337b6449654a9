#include "codegen/library/Description.h"
#include "codegen/Passes.h"
#include "ir/Fail.h"
#include "passes/target/MemoryPlan.h"
#include "rlx/library.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace rlx {
namespace {

/// C's structs and arrays, as rows of eight-byte words.
using Words = std::vector<llvm::Constant *>;

std::string failureOf(const Condition &guard) {
  if (guard.relation != Relation::Stretches)
    return guard.message();
  return llvm::formatv("{0}; the library assumes that {1} equals {2}",
                       guard.message(), guard.lhs.str(),
                       stretches(guard.lhs, guard.rhs) ? "1" : guard.rhs.str());
}

struct Writer {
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

  llvm::GlobalVariable *table(const Words &words) const {
    llvm::GlobalVariable *table =
        addressOf(llvm::ConstantStruct::getAnon(context, words));
    table->setAlignment(llvm::Align(8));
    return table;
  }

  /// Ends with NULL.
  llvm::Constant *texts(llvm::ArrayRef<std::string> values) const {
    Words words;
    for (const std::string &value : values)
      words.push_back(text(value));
    words.push_back(number(0));
    return table(words);
  }

  llvm::Constant *ports(llvm::ArrayRef<Interface::Port> all) const {
    Words words;
    for (const auto &[name, type, isFrozen] : all) {
      if (isFrozen)
        continue;
      Words shape;
      std::vector<std::string> names;
      for (const Dim &size : type.shape) {
        shape.push_back(number(size.isConstant() ? size.value() : -1));
        names.push_back(size.str());
      }
      llvm::append_values(words, text(name), number(toOnnx(type.dtype)),
                          number(byteSize(type.dtype)), number(shape.size()),
                          table(shape), texts(names));
    }
    return table(words);
  }

  llvm::Constant *weights() const {
    llvm::GlobalVariable *standIn = addressOf(number(1));
    standIn->setSection(weightsSection(module));
    standIn->setAlignment(llvm::Align(bufferAlignment));
    return standIn;
  }

  llvm::Module &module;
  llvm::LLVMContext &context = module.getContext();
};

} // namespace

Interface Interface::of(mlir::func::FuncOp model) {
  Interface interface;
  for (auto [i, type] : llvm::enumerate(model.getArgumentTypes()))
    interface.inputs.push_back(
        {inputName(model, i), typeOf(type),
         model.getArgAttr(i, defaultAttrName) != nullptr});
  for (auto [i, type] : llvm::enumerate(model.getResultTypes()))
    interface.outputs.push_back({outputName(model, i), typeOf(type)});
  return interface;
}

llvm::StringRef weightsSection(const llvm::Module &module) {
  // Linkers keep x86's large data from coming between code and what it reaches
  // with 32 bits.
  return module.getTargetTriple().isX86() ? ".lrodata.rlx" : ".rodata.rlx";
}

void describeProgram(llvm::Module &module, const Program &program,
                     const Interface &interface,
                     llvm::ArrayRef<std::string> features) {
  Writer w{module};
  size_t sizeCount = 1;
  for (const Interface::Port &port : interface.outputs)
    sizeCount += port.type.rank();
  Words inputNumbers, inputSizes, symbols;
  std::vector<size_t> positions;
  for (auto [i, port] : llvm::enumerate(interface.inputs)) {
    positions.push_back(inputNumbers.size());
    if (!port.isFrozen) {
      inputNumbers.push_back(w.number(i));
      inputSizes.push_back(w.number(sizeCount));
    }
    sizeCount += port.type.rank();
  }
  for (const SymbolSource &symbol : program.symbols)
    llvm::append_values(symbols, w.number(positions[symbol.input]),
                        w.number(symbol.axis));

  llvm::GlobalVariable *description = w.table({
      w.number(RLX_ABI_VERSION),
      w.number(inputNumbers.size()),
      w.ports(interface.inputs),
      w.number(interface.outputs.size()),
      w.ports(interface.outputs),
      module.getFunction("rlx_session_create"),
      module.getFunction("rlx_session_destroy"),
      module.getFunction("rlx_session_plan"),
      module.getFunction("rlx_session_run"),
      module.getFunction(sizesFunctionName),
      module.getFunction(runFunctionName),
      w.weights(),
      w.number(program.weights.byteSize()),
      w.table(inputNumbers),
      w.table(inputSizes),
      w.number(interface.inputs.size()),
      w.number(sizeCount),
      w.table(symbols),
      w.number(program.symbols.size()),
      w.number(program.dataSymbols.size()),
      w.number(program.bufferCount),
      w.texts(program.dataSymbols),
      w.texts(llvm::map_to_vector(program.guards, failureOf)),
      w.texts(features),
  });
  llvm::GlobalVariable *declared = module.getNamedGlobal("rlxProgram");
  if (module.getDataLayout().getTypeAllocSize(declared->getValueType()) !=
      module.getDataLayout().getTypeAllocSize(description->getValueType()))
    internalError("the runtime expects another description of the model");
  declared->replaceAllUsesWith(description);
  declared->eraseFromParent();
}

} // namespace rlx
