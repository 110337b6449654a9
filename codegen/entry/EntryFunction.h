// Writes a function of scalar code that is as long as the model, and returns a
// status. LLVM's back end is quadratic in the length of a function, so this one
// is cut into short parts. They share nothing but an array of words on the
// stack: a value that must outlive a part is kept in a Word.

#ifndef RLX_CODEGEN_ENTRY_ENTRYFUNCTION_H
#define RLX_CODEGEN_ENTRY_ENTRYFUNCTION_H

#include "codegen/Schedule.h"
#include "codegen/emitter/Emitter.h"

#include "llvm/ADT/StringSet.h"

namespace rlx {

class EntryFunction {
protected:
  /// An entry of the array on the stack.
  struct Word {
    size_t number;
    Word operator+(size_t more) const { return {number + more}; }
  };

  EntryFunction(mlir::Operation *before, const Schedule &schedule);

  /// Emits the function. `body` gets its arguments, and must first fill in
  /// `symbols`. The status is 0 unless it says otherwise.
  void define(llvm::StringRef name, mlir::TypeRange arguments,
              llvm::function_ref<void(const Vals &)> body);

  /// Calls `emit` with each number below `count`, in as many parts as that
  /// takes. `lengthOf` counts in launches of a kernel.
  void inParts(size_t count, llvm::function_ref<void(size_t)> emit,
               llvm::function_ref<size_t(size_t)> lengthOf = {});

  Word addWords(size_t count);
  /// Frees the words that `body` adds.
  void withOwnWords(llvm::function_ref<void()> body);
  Val addressOf(Word word);
  Val load(mlir::Type type, Word word) { return load(type, addressOf(word)); }
  void store(Val value, Word word) { store(value, addressOf(word)); }

  Val load(mlir::Type type, Val address);
  void store(Val value, Val address);
  Val at(Val base, Val bytes);
  Val at(Val base, const Dim &bytes);
  /// The address of an entry in an array of pointers or of i64.
  Val entry(Val array, size_t number);

  Val index(const Dim &dim);
  /// Indices see the new value from the next block on.
  void setSymbol(const Dim &symbol, Val value);
  Val holds(const Schedule::Check &check);

  mlir::Block *addBlock();
  void enter(mlir::Block *block);
  void jump(mlir::Block *to);
  void branch(Val condition, mlir::Block *ifTrue, mlir::Block *ifFalse);
  /// Returns `status` unless `condition` holds.
  void failUnless(Val condition, Val status);

  /// Raises the word to the largest of `sizes`.
  void raise(Word word, const Shape &sizes);
  /// Calls `visit` with the number and the offset in the arena of each slot of
  /// each sequence. `offset` ends as that of the scratch memory.
  void layOutSlots(Word offset, llvm::function_ref<void(size_t, Val)> visit);

  const Schedule &schedule;
  mlir::MLIRContext *context;
  mlir::Type pointer, integer, byte;
  /// Holds the address of the symbols' values.
  const Word symbols{0};
  /// Each block has its own, which reads the symbols afresh.
  std::optional<Emitter> e;

private:
  mlir::func::FuncOp addFunction(const llvm::Twine &name,
                                 mlir::TypeRange arguments);
  void callPart(llvm::function_ref<void()> body);
  void finish(Val status);
  Val addressOfSymbol(const Dim &symbol);

  mlir::Operation *before;
  mlir::func::FuncOp whole, current;
  mlir::Value words;
  size_t wordCount = 1, mostWords = 1, partCount = 0;
  llvm::StringSet<> loadedSymbols;
};

} // namespace rlx

#endif // RLX_CODEGEN_ENTRY_ENTRYFUNCTION_H
