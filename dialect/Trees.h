// The entries in the tables of rlx.trees.

#ifndef RLX_DIALECT_TREES_H
#define RLX_DIALECT_TREES_H

#include <cstdint>

namespace rlx::trees {

// Of a node.
constexpr int64_t column = 0, threshold = 1, low = 2, high = 3, mask = 4;
// Of a tree.
constexpr int64_t root = 0, end = 1, treeEntries = 2;

} // namespace rlx::trees

#endif // RLX_DIALECT_TREES_H
