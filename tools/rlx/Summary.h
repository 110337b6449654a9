#ifndef RLX_TOOLS_RLX_SUMMARY_H
#define RLX_TOOLS_RLX_SUMMARY_H

#include "builder/Compound.h"

namespace rlx::cli {

/// A float has six digits.
std::string format(Scalar value);

std::string describeType(const Compound &compound);

/// Prints a small tensor whole, and of a large one its start and statistics.
void printSummary(const std::string &name, const Datum &datum);

} // namespace rlx::cli

#endif // RLX_TOOLS_RLX_SUMMARY_H
