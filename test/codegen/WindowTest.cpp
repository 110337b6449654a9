#include "test/codegen/Property.h"

#include <algorithm>

namespace rlx::test {
namespace {

/// A random window, and an input that it fits in.
struct Sliding {
  Sliding(Property &p, const Dim &channels)
      : shape{p.size(p.oneOf({1, 1, 2, 3})), channels} {
    int64_t rank = p.oneOf({1, 2, 2, 2, 3});
    bool pointwise = p.oneIn(6), padded = !pointwise && !p.oneIn(4);
    auto padding = [&] { return padded ? p.oneOf({0, 1, 1, 1, 2, 5}) : 0; };
    for (int64_t axis = 0; axis < rank; ++axis) {
      // Only the last axis is long, which keeps the evaluator quick.
      bool last = axis == rank - 1;
      int64_t before = padding(), after = p.oneIn(2) ? before : padding();
      window.kernel.push_back(pointwise ? 1
                              : last    ? p.oneOf({1, 2, 3, 3, 5, 7})
                                        : p.between(1, 3));
      window.strides.push_back(p.oneOf({1, 1, 2, 3}));
      window.dilations.push_back(p.oneOf({1, 1, 1, 2, 3}));
      window.padBefore.emplace_back(rank == 3 ? before % 2 : before);
      window.padAfter.emplace_back(rank == 3 ? after % 2 : after);
      Dim uncovered =
          window.span(axis) - window.padBefore[axis] - window.padAfter[axis];
      int64_t least = std::max<int64_t>(1, uncovered.value());
      int64_t positions = last ? p.edge(rank == 1 ? 65 : 25) : p.between(1, 4);
      shape.push_back(p.size(least + positions - 1, least));
    }
  }

  Shape shape;
  Window window;
};

Value randomConv(Property &p, int64_t groups, int64_t inputs, int64_t outputs) {
  DType dtype = p.numberType();
  auto [shape, window] = Sliding(p, groups * inputs);
  Shape filters{groups * outputs, inputs};
  filters.insert(filters.end(), window.kernel.begin(), window.kernel.end());
  Value x = p.input({dtype, shape});
  if (p.oneIn(4))
    x = relu(x);
  return p.epilogue(conv(x, p.weights({dtype, filters}), {}, window, groups),
                    1);
}

RLX_PROPERTY(Conv, 60) {
  int64_t inputs = edge();
  expect(randomConv(*this, 1, inputs, edge(inputs > 17 ? 17 : 65)));
}

RLX_PROPERTY(GroupedConv, 16) {
  int64_t groups = between(2, 4), inputs = edge(9);
  expect(randomConv(*this, groups, inputs, edge(17)));
}

RLX_PROPERTY(DepthwiseConv, 32) {
  int64_t channels = edge();
  expect(randomConv(*this, channels, 1, oneOf({1, 1, 1, 2, 3})));
}

// The weights exceed any L2 cache's share.
RLX_PROPERTY(LargeConv, 2) {
  options.threads = 2;
  Value x = input({DType::F32, {size(1), 130, 3, 4}});
  Value y = conv(x, weights({DType::F32, {270, 130, 3, 3}}), {},
                 {.padBefore = {1, 1}, .padAfter = {1, 1}});
  expect(epilogue(y, 1));
}

// The images exceed any L2 cache's share, and so are prefetched.
RLX_PROPERTY(LargeImage, 6) {
  int64_t groups = std::array{1, 4, 32}[GetParam() % 3];
  int64_t kernel = groups == 1 ? 1 : 3, stride = between(1, 2);
  Value x = permute(input({DType::F32, {1, 66, 65, 32}}), {0, 3, 1, 2});
  Shape filters{groups == 32 ? 32 : 4, 32 / groups, kernel, kernel};
  Shape same(2, kernel / 2);
  Window window{
      .strides = {stride, stride}, .padBefore = same, .padAfter = same};
  expect(conv(x, weights({DType::F32, filters}), {}, window, groups));
}

RLX_PROPERTY(ConvThenPool, 8) {
  options.level = 2;
  int64_t channels = edge(17);
  Value x = input({DType::F32, {size(2), channels, size(5, 2), 7}});
  Value y = conv(x, weights({DType::F32, {edge(17), channels, 1, 1}}), {}, {});
  Window window{.kernel = {2, 3}, .strides = {2, 2}, .padBefore = {0, 1}};
  bool ceilMode = oneIn(2), countIncludePad = oneIn(2);
  expect(pool(y, PoolKind::Mean, window, ceilMode, countIncludePad));
}

RLX_PROPERTY(NormOfImages, 8) {
  Value x = input({DType::F32, {size(2), edge(17), size(4, 2), 5}});
  x = maxPool2d(x, {2, 2}, {1, 1}, {0, 0});
  Value flat = reshape(x, {x.dim(0), 1, x.dim(1) * x.dim(2) * x.dim(3)});
  Value y = reshape(layerNorm(flat, 2, 0.5) * 2, x.shape());
  expect(y + x, {1e-4, 1e-4});
}

// The offset would cancel in a variance from the mean of the squares.
RLX_PROPERTY(NormOfGroups, 12) {
  int64_t groups = oneOf({2, 3, 8}), perGroup = oneOf({1, 4, 17});
  Value x = input({DType::F32, {size(2), groups * perGroup, size(18, 2), 17}});
  x = maxPool2d(x + 100, {2, 2}, {1, 1}, {0, 0});
  Value flat = reshape(x, {x.dim(0), groups, perGroup * x.dim(2) * x.dim(3)});
  expect(reshape(layerNorm(flat, 2, 0.5) * 2, x.shape()), {1e-4, 2e-4});
}

// Some tiles have all their pixels in the padding under a tap, and some a few.
RLX_PROPERTY(AtrousConv, 8) {
  int64_t rate = oneOf({4, 6, 12}), channels = oneOf({8, 17});
  Value x = input({DType::F32, {size(2), channels, size(9, 1), size(11, 1)}});
  Window window{.dilations = {rate, rate},
                .padBefore = {rate, rate},
                .padAfter = {rate, rate}};
  Value filters = weights({DType::F32, {edge(17), channels, 3, 3}});
  expect(epilogue(conv(x, filters, {}, window), 1));
}

RLX_PROPERTY(WinogradConv, 8) {
  options.level = 2;
  options.winograd = true;
  Dim inputs = oneOf({32, 33, 48}), outputs = oneOf({32, 33, 48});
  Value x = input(
      {DType::F32,
       {size(1), inputs, size(between(8, 13), 3), size(between(8, 13), 3)}});
  Value filters = graph.constant(tensor({DType::F32, {outputs, inputs, 3, 3}}));
  Value y =
      conv(x, filters, {},
           {.padBefore = {between(0, 1), 1}, .padAfter = {1, between(0, 2)}});
  // The error follows the largest sum of a tile, which is about 100.
  expect(epilogue(y, 1), {0, 2e-3});
}

// Few pixels get the small tile, and many get several blocks of the large one.
RLX_PROPERTY(WinogradTiles, 8) {
  options.level = 2;
  options.winograd = true;
  bool large = GetParam() < 4;
  Dim inputs = large ? oneOf({15, 17}) : 97, outputs = large ? 41 : 65;
  Dim side = large ? between(21, 27) : between(5, 6);
  Value x = input({DType::F32, {large ? size(2) : 1, inputs, side, side}});
  Value filters = graph.constant(tensor({DType::F32, {outputs, inputs, 3, 3}}));
  Value y = conv(x, filters, {}, {.padBefore = {1, 1}, .padAfter = {1, 1}});
  expect(epilogue(y, 1), {0, 2e-3});
}

// Each is large enough for the method to be chosen, at the first of its sizes.
RLX_PROPERTY(WinogradForms, 24) {
  options.level = 2;
  options.winograd = true;
  struct Layer {
    std::vector<int64_t> kernel, image;
    int64_t stride = 1, dilation = 1, groups = 1;
  };
  const Layer layers[] = {{{4}, {70}},
                          {{7}, {97}, 1, 3},
                          {{11}, {61}},
                          {{8}, {150}, 2},
                          {{5, 5}, {9, 13}},
                          {{1, 7}, {5, 15}},
                          {{7, 1}, {15, 5}},
                          {{3, 3}, {15, 16}, 1, 2},
                          {{7, 7}, {13, 21}, 2},
                          {{3, 3, 3}, {2, 8, 7}},
                          {{3, 3}, {11, 12}, 1, 1, 2},
                          {{5}, {80}, 1, 1, 3}};
  const Layer &layer = layers[GetParam() / 2];
  Dim inputs = oneOf({24, 25}),
      outputs = layer.groups > 1 ? 32 : oneOf({47, 48});
  Shape shape{size(1), inputs * layer.groups};
  Shape filters{outputs * layer.groups, inputs};
  Window window;
  for (int64_t taps : layer.kernel) {
    shape.push_back(size(layer.image[window.strides.size()], 1));
    filters.emplace_back(taps);
    window.strides.push_back(layer.stride);
    window.dilations.push_back(layer.dilation);
    window.padBefore.emplace_back(taps / 2 * layer.dilation);
    window.padAfter.push_back(window.padBefore.back() + between(0, 1));
  }
  Value y = conv(input({DType::F32, shape}),
                 graph.constant(tensor({DType::F32, filters})), {}, window,
                 layer.groups);
  expect(epilogue(y, 1), {0, 4e-3});
}

// The weights outgrow the cache, so the run chooses how many points to use.
RLX_PROPERTY(WinogradBySize, 4) {
  options.level = 2;
  options.winograd = true;
  runs = {{{{"n", 131}}, {{"n", 5}}, {{"n", 1}}, {{"n", 14}}}};
  bool isLine = GetParam() >= 2;
  Shape image{1, 96, Dim::symbol("n")}, filters{96, 96, 7};
  Window window{.padBefore = {3}, .padAfter = {3}};
  if (!isLine) {
    image = {1, 64, 3, image.back()};
    filters = {64, 64, 3, 3};
    window = {.padBefore = {1, 1}, .padAfter = {1, 1}};
  }
  expect(conv(input({DType::F32, image}),
              graph.constant(tensor({DType::F32, filters})), {}, window),
         {0, 4e-3});
}

/// A channels-last input, as a conv inside a network has.
Value fromPixels(Property &p, Shape shape,
                 const Property::Source &source = {}) {
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  std::vector<int64_t> axes{0, std::ssize(shape) - 1};
  for (int64_t axis = 1; axis + 1 < std::ssize(shape); ++axis)
    axes.push_back(axis);
  return permute(p.input({DType::F32, shape}, source), axes);
}

// A NaN must stay in its own group.
RLX_PROPERTY(SmallGroups, 16) {
  int64_t together = oneOf({2, 4, 8, 16}), groups = oneOf({2, 3, 9});
  auto [shape, window] = Sliding(*this, groups * together);
  Shape filters{groups * together, together};
  filters.insert(filters.end(), window.kernel.begin(), window.kernel.end());
  Value x = fromPixels(*this, shape, sprinkled(NAN, 300));
  expect(
      epilogue(conv(x, weights({DType::F32, filters}), {}, window, groups), 1));
}

RLX_PROPERTY(FewOutputs, 24) {
  int64_t channels = oneOf({3, 8, 32, 35, 64});
  auto [shape, window] = Sliding(*this, channels);
  Shape filters{oneOf({1, 1, 2, 3, 5}), channels};
  filters.insert(filters.end(), window.kernel.begin(), window.kernel.end());
  Value x = fromPixels(*this, shape, sprinkled(NAN, 3000));
  expect(epilogue(conv(x, weights({DType::F32, filters}), {}, window), 1));
}

RLX_PROPERTY(Planar, 32) {
  int64_t groups = oneOf({1, 1, 3}), inputs = between(1, 3);
  Shape shape{size(2), groups * inputs},
      filters{groups * between(1, 5), inputs};
  Window window;
  for (int64_t outer = oneOf({0, 1, 1, 2}); outer >= 0; --outer) {
    int64_t taps = between(1, outer ? 3 : 5);
    shape.push_back(size(outer == 2 ? 3
                         : outer    ? oneOf({4, 19})
                                    : oneOf({66, 97, 530}),
                         taps));
    filters.emplace_back(taps);
    window.kernel.push_back(taps);
    window.strides.push_back(between(1, 2));
    window.padBefore.emplace_back(between(0, taps - 1));
    window.padAfter.emplace_back(between(0, taps - 1));
  }
  Value x = input({DType::F32, shape}, sprinkled(NAN, 1000));
  PoolKind kind = oneOf({PoolKind::Max, PoolKind::Mean});
  bool ceilMode = oneIn(2), countIncludePad = oneIn(2);
  expect(pool(x, kind, window, ceilMode, countIncludePad));
  expect(
      epilogue(conv(x, weights({DType::F32, filters}), {}, window, groups), 1));
}

RLX_PROPERTY(ConvNet, 12) {
  int64_t channels = edge(17);
  Value x = input({DType::F32, {size(2), channels, size(5, 1), size(9, 1)}});
  auto layer = [&](Value from, int64_t kernel, int64_t groups) {
    Shape filters{channels, from.dim(1) / groups, kernel, kernel};
    Shape same(2, kernel / 2);
    return conv(from, weights({DType::F32, filters}), {},
                {.padBefore = same, .padAfter = same}, groups);
  };
  Value a = clamp(layer(x, 3, 1), -2, 2);
  Value b = clamp(layer(a, 3, oneIn(2) ? channels : 1) + x, -2, 2);
  Value gate = reduce(b, ReduceKind::Max, {2, 3});
  Value y = layer(cat({a, b * gate}, 1), 1, 1);
  expect(maxPool2d(y, {3, 3}, {2, 2}, {1, 1}));
  if (oneIn(2))
    expect(b);
}

RLX_PROPERTY(Im2col, 16) {
  auto [shape, window] = Sliding(*this, size(edge(17)));
  expect(im2col(input({numberType(), shape}), window), {});
}

RLX_PROPERTY(Pool, 48) {
  auto [shape, window] = Sliding(*this, size(edge()));
  PoolKind kind = oneOf({PoolKind::Max, PoolKind::Mean});
  DType dtype = kind == PoolKind::Max ? numberType() : floatType();
  Value x = input({dtype, shape}, sprinkled(oneOf({NAN, -INFINITY}), 100));
  bool ceilMode = oneIn(2), countIncludePad = oneIn(2);
  Value y = pool(x, kind, window, ceilMode, countIncludePad);
  expect(oneIn(3) ? epilogue(y, 1) : y);
}

RLX_PROPERTY(WidePool, 16) {
  options.level = 2;
  Shape shape{size(2), oneOf({1, 3, 20}), size(edge(33) + 9, 9),
              size(edge(33) + 9, 9)};
  Window window{.kernel = {between(5, 9), between(5, 9)},
                .strides = {between(1, 2), between(1, 2)},
                .padBefore = {between(0, 4), between(0, 4)},
                .padAfter = {between(0, 4), between(0, 4)}};
  Value x = input({DType::F32, shape}, sprinkled(NAN, 500));
  for (PoolKind kind : {PoolKind::Max, PoolKind::Mean})
    expect(pool(x, kind, window, /*ceilMode=*/oneIn(2),
                /*countIncludePad=*/oneIn(2)));
}

} // namespace
} // namespace rlx::test
