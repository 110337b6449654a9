#include "dialect/evaluator/Arithmetic.h"
#include "dialect/evaluator/Families.h"

namespace rlx::evaluator {
namespace {

/// The view [N, C, spatial...] of an image in either layout.
Array channelsFirst(const Array &image, bool channelsLast) {
  auto axes = llvm::to_vector(llvm::seq(image.rank()));
  if (channelsLast)
    std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return image.permuted(axes);
}

/// One position of a kernel, laid on an image.
struct Tap {
  /// Its row-major number in the kernel.
  int64_t number = 0;
  /// The index [n, 0, place...] of the pixel under it.
  Sizes pixel;
  bool isInImage = true;
  bool isInPaddedImage = true;
};

/// A window that slides over an image [N, C, spatial...].
class Slider {
public:
  Slider(const Window &window, const Array &image)
      : window(window), image(image), before(staticSizes(window.padBefore)),
        after(staticSizes(window.padAfter)) {}

  /// Calls `body` with each tap for the output element [n, c, position...].
  template <typename Body>
  void forEachTap(Index output, Body body) const {
    Tap tap{.pixel = Sizes(output)};
    tap.pixel[1] = 0;
    forEachIndex(window.kernel, [&](Index offset) {
      tap.isInImage = tap.isInPaddedImage = true;
      for (int64_t axis = 0; axis < std::ssize(offset); ++axis) {
        int64_t place = output[axis + 2] * window.strides[axis] +
                        offset[axis] * window.dilations[axis] - before[axis];
        tap.pixel[axis + 2] = place;
        tap.isInImage &= place >= 0 && place < image.size(axis + 2);
        tap.isInPaddedImage &= place < image.size(axis + 2) + after[axis];
      }
      body(tap);
      ++tap.number;
    });
  }

  /// Padding reads as zero.
  template <typename T>
  T read(Tap &tap, int64_t channel) const {
    tap.pixel[1] = channel;
    return tap.isInImage ? image.get<T>(tap.pixel) : 0;
  }

private:
  Window window;
  const Array &image;
  std::vector<int64_t> before, after;
};

} // namespace

template <>
void compute(ConvOp op, Operands operands, Array &result) {
  Array input = channelsFirst(operands[0], op.getChannelsLast());
  Array output = channelsFirst(result, op.getChannelsLast());
  int64_t groupInputs = operands[1].size(1);
  int64_t groupOutputs = output.size(1) / op.getGroups();
  Array weights(operands[1].tensor().reshaped(
      {output.size(1), groupInputs, llvm::product_of(op.getWindow().kernel)}));
  Slider slider(op.getWindow(), input);
  withWideType(result.dtype(), [&]<typename T>(T) {
    forEachIndex(output.shape(), [&](Index index) {
      int64_t firstInput = index[1] / groupOutputs * groupInputs;
      T sum = 0;
      slider.forEachTap(index, [&](Tap &tap) {
        for (int64_t c = 0; c < groupInputs; ++c)
          sum = add(sum, multiply(slider.read<T>(tap, firstInput + c),
                                  weights.get<T>({index[1], c, tap.number})));
      });
      output.set(index, sum);
    });
  });
}

template <>
void compute(DepthwiseConvOp op, Operands operands, Array &result) {
  Array input = channelsFirst(operands[0], true);
  Array output = channelsFirst(result, true);
  const Array &panels = operands[1];
  int64_t width = panels.size(-1);
  int64_t together = panels.size(1) / llvm::product_of(op.getWindow().kernel);
  Slider slider(op.getWindow(), input);
  withWideType(result.dtype(), [&]<typename T>(T) {
    forEachIndex(output.shape(), [&](Index index) {
      int64_t channel = index[1];
      T sum = 0;
      slider.forEachTap(index, [&](Tap &tap) {
        for (int64_t c = 0; c < together; ++c) {
          T weight = panels.get<T>(
              {channel / width, tap.number * together + c, channel % width});
          T x = slider.read<T>(tap, channel / together * together + c);
          sum = add(sum, multiply(x, weight));
        }
      });
      output.set(index, sum);
    });
  });
}

template <>
void compute(PoolOp op, Operands operands, Array &result) {
  Array input = channelsFirst(operands[0], op.getChannelsLast());
  Array output = channelsFirst(result, op.getChannelsLast());
  bool isMax = op.getKind() == PoolKind::Max;
  bool countsPadding = op.getCountIncludePad();
  Slider slider(op.getWindow(), input);
  withWideType(input.dtype(), [&]<typename T>(T) {
    forEachIndex(output.shape(), [&](Index index) {
      T peak = lowest<T>(input.dtype()), sum = 0;
      int64_t count = 0;
      slider.forEachTap(index, [&](Tap &tap) {
        T value = slider.read<T>(tap, index[1]);
        peak = tap.isInImage ? maximum(peak, value) : peak;
        sum = add(sum, value);
        count += countsPadding ? tap.isInPaddedImage : tap.isInImage;
      });
      output.set(index, isMax ? peak : mean(sum, count, input.dtype()));
    });
  });
}

template <>
void compute(Im2colOp op, Operands operands, Array &result) {
  bool channelsLast = op.getChannelsLast();
  Array input = channelsFirst(operands[0], channelsLast);
  Window window = op.getWindow();
  int64_t channels = input.size(1), taps = llvm::product_of(window.kernel);
  Sizes positions = {input.size(0), 1};
  for (int64_t axis = 2; axis < input.rank(); ++axis)
    positions.push_back(window.positions(axis - 2, input.size(axis)).value());

  Slider slider(window, input);
  int64_t row = 0;
  forEachIndex(positions, [&](Index position) {
    slider.forEachTap(position, [&](Tap &tap) {
      for (int64_t c = 0; c < channels && tap.isInImage; ++c) {
        tap.pixel[1] = c;
        int64_t column =
            channelsLast ? tap.number * channels + c : c * taps + tap.number;
        result.copy({row, column}, input, tap.pixel);
      }
    });
    ++row;
  });
}

} // namespace rlx::evaluator
