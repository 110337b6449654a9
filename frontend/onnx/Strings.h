// A tensor of strings is an i64 for each, which says where it lies in a pool of
// bytes, as rlx.text takes it. Ops that only move strings move those numbers.

#ifndef RLX_FRONTEND_ONNX_STRINGS_H
#define RLX_FRONTEND_ONNX_STRINGS_H

#include "frontend/onnx/Scope.h"

namespace rlx::importer {

using Texts = std::vector<std::string>;

Item stringsIn(Value pool, Value strings);
/// Those of the given starts and lengths.
Item stringsIn(Value pool, Value starts, Value lengths);
Value lengthsOf(const Item &strings);

/// A vector.
Item constantStrings(Graph &graph, const Texts &texts);
Item constantStrings(Graph &graph, const onnx::TensorProto &tensor);
Texts textsOf(const onnx::TensorProto &tensor);

/// From and to the form of PackedStrings. `pairs` has characters to replace, as
/// the routine mapped_bytes takes them.
Item unpackStrings(Graph &graph, Value ends, Value bytes);
std::pair<Value, Value> packStrings(Graph &graph, const Item &strings,
                                    const std::vector<int32_t> &pairs = {});
/// The same strings, one after another in a new pool.
Item copyStrings(Graph &graph, const Item &strings,
                 const std::vector<int32_t> &pairs = {});

/// Puts the strings of all `items` into one pool.
void sharePool(Graph &graph, llvm::MutableArrayRef<Item> items);

/// Calls a routine of rlx.text that gives one element for each string.
Value forEachString(const std::string &routine, const Item &strings,
                    Value argument, int64_t setting = 0);
Value constantBytes(Graph &graph, std::string_view bytes);

/// As Cast does. A float is parsed to f64.
Item printNumbers(Graph &graph, Value x);
Value parseNumbers(Graph &graph, const Item &strings, DType dtype);

/// If `op` is to move strings, turns them into numbers and gives their pool.
/// Throws if it cannot take them.
Value takeStrings(Graph &graph, llvm::StringRef op, Items &inputs);
void giveStrings(Value pool, Items &results);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_STRINGS_H
