// The files of a model's inputs and outputs, whatever their kinds.

#ifndef RLX_API_COMPOUNDFILE_H
#define RLX_API_COMPOUNDFILE_H

#include "builder/Compound.h"

#include <filesystem>

namespace rlx {

/// As loadTensor and saveTensor, for those of `tensors` that carry `compound`.
/// Only tensors, of numbers or strings, can be in a .npy.
void loadCompound(const std::filesystem::path &path, const Compound &compound,
                  std::span<Tensor> tensors);
void saveCompound(const std::filesystem::path &path, const Compound &compound,
                  std::span<const Tensor> tensors);

} // namespace rlx

#endif // RLX_API_COMPOUNDFILE_H
