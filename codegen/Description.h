// The rlx_program that tells a session of some code. The JIT keeps it in
// memory, and a library in its object file.

#ifndef RLX_CODEGEN_DESCRIPTION_H
#define RLX_CODEGEN_DESCRIPTION_H

#include "codegen/Program.h"
#include "rlx/Graph.h"
#include "runtime/session.h"

namespace rlx {

/// A variant's inputs and outputs, as its code numbers them. An input that has
/// a default here is frozen at it, and a session does not see that input.
struct Interface {
  std::vector<Port> inputs, outputs;

  /// `model` is not yet specialized.
  static Interface of(mlir::func::FuncOp model, const Specialization &variant);
};

/// C's structs and arrays are rows of eight-byte words. A `Writer` makes a word
/// of a `number`, and of the address of a `text` or of a `table` of words.
template <typename Writer>
using WordsOf = std::vector<typename Writer::Word>;

/// Ends with NULL.
template <typename Writer>
auto describeTexts(Writer &w, llvm::ArrayRef<std::string> texts) {
  WordsOf<Writer> words;
  for (const std::string &text : texts)
    words.push_back(w.text(text));
  words.push_back(w.number(0));
  return w.table(words);
}

template <typename Writer>
auto describePorts(Writer &w, llvm::ArrayRef<Port> ports) {
  WordsOf<Writer> words;
  for (const auto &[name, type, isFrozen] : ports) {
    if (isFrozen)
      continue;
    WordsOf<Writer> shape;
    std::vector<std::string> names;
    for (const Dim &size : type.shape) {
      shape.push_back(w.number(size.isConstant() ? size.value() : -1));
      names.push_back(size.str());
    }
    llvm::append_values(words, w.text(name), w.number(toOnnx(type.dtype)),
                        w.number(byteSize(type.dtype)), w.number(shape.size()),
                        w.table(shape), describeTexts(w, names));
  }
  return w.table(words);
}

/// The members of rlx_program. `sizes` and `run` are the entry points.
template <typename Writer, typename Word = typename Writer::Word>
std::array<Word, sizeof(rlx_program) / 8>
describeProgram(Writer &w, const Program &program, const Interface &interface,
                Word sizes, Word run) {
  // The results of rlx_sizes_fn: the arena's size, the outputs', the inputs'.
  size_t sizeCount = 1;
  for (const Port &port : interface.outputs)
    sizeCount += port.type.rank();
  WordsOf<Writer> inputNumbers, inputSizes, symbols, lastReads, firstWrites;
  std::vector<size_t> positions;
  for (auto [i, port] : llvm::enumerate(interface.inputs)) {
    positions.push_back(inputNumbers.size());
    if (!port.hasDefault) {
      inputNumbers.push_back(w.number(i));
      inputSizes.push_back(w.number(sizeCount));
      lastReads.push_back(w.number(program.aliasing.lastReads[i]));
    }
    sizeCount += port.type.rank();
  }
  for (const SymbolSource &symbol : program.symbols)
    llvm::append_values(symbols, w.number(positions[symbol.input]),
                        w.number(symbol.axis));
  for (int64_t moment : program.aliasing.firstWrites)
    firstWrites.push_back(w.number(moment));
  return std::to_array<Word>({
      w.number(inputNumbers.size()),
      describePorts(w, interface.inputs),
      w.number(interface.outputs.size()),
      describePorts(w, interface.outputs),
      w.table(inputNumbers),
      w.table(inputSizes),
      w.number(interface.inputs.size()),
      w.number(sizeCount),
      w.table(symbols),
      w.number(program.symbols.size()),
      w.number(program.dataSymbols.size()),
      w.number(program.bufferCount),
      w.table(lastReads),
      w.table(firstWrites),
      sizes,
      run,
  });
}

} // namespace rlx

#endif // RLX_CODEGEN_DESCRIPTION_H
