#include "dialect/evaluator/Arithmetic.h"
#include "dialect/evaluator/Families.h"

namespace rlx::evaluator {

template <>
void compute(MatmulOp, Operands operands, Array &result) {
  const Array &lhs = operands[0], &rhs = operands[1];
  int64_t rows = result.rank() - 2, columns = result.rank() - 1;
  withWideType(result.dtype(), [&]<typename T>(T) {
    forEachIndex(result.shape(), [&](Index index) {
      result.set(index,
                 dot<T>(lhs.line(index, columns), rhs.line(index, rows)));
    });
  });
}

template <>
void compute(PackedMatmulOp, Operands operands, Array &result) {
  const Array &lhs = operands[0], &panels = operands[1];
  int64_t width = panels.size(-1), batchRank = panels.rank() - 3;
  withWideType(lhs.dtype(), [&]<typename T>(T) {
    forEachIndex(result.shape(), [&](Index index) {
      Sizes column(index.drop_back(2).take_back(batchRank));
      column.append({index.back() / width, 0, index.back() % width});
      result.set(index, dot<T>(lhs.line(index, lhs.rank() - 1),
                               panels.line(column, batchRank + 1)));
    });
  });
}

template <>
void compute(AttentionOp op, Operands operands, Array &result) {
  const Array &query = operands[0], &key = operands[1], &value = operands[2];
  int64_t rows = result.rank() - 2, columns = result.rank() - 1;
  auto scale = op.getScale().as<double>();
  Array weights(Tensor(DType::F64, {key.size(rows)}));

  Sizes queries = result.shape();
  queries[columns] = 1;
  forEachIndex(queries, [&](Index index) {
    Sizes keyIndex(index), pair(index);
    for (int64_t n = 0; n < weights.size(0); ++n) {
      keyIndex[rows] = pair[columns] = n;
      double score = scale * dot<double>(query.line(index, columns),
                                         key.line(keyIndex, columns));
      weights.set(n,
                  op.getBias() ? score + operands[3].get<double>(pair) : score);
    }
    softmax(weights, weights);
    for (double &weight : weights.tensor().values<double>())
      if (op.getZeroNan() && std::isnan(weight))
        weight = 0;
    for (pair[columns] = 0; pair[columns] < result.size(-1); ++pair[columns])
      result.set(pair, dot<double>(weights, value.line(pair, rows)));
  });
}

template <>
void compute(SpanAttentionOp op, Operands operands, Array &result) {
  const Array &query = operands[0], &key = operands[1], &value = operands[2],
              &bias = operands[3], &spans = operands[4], &sinks = operands[5];
  int64_t rows = result.rank() - 2, columns = result.rank() - 1;
  auto scale = op.getScale().as<double>(), cap = op.getCap().as<double>();

  Sizes queries = result.shape();
  queries[columns] = 1;
  forEachIndex(queries, [&](Index index) {
    Array span = spans.line(index, columns);
    int64_t end = std::clamp<int64_t>(span.get<int64_t>(1), 0, key.size(rows));
    int64_t first = std::clamp<int64_t>(span.get<int64_t>(0), 0, end);
    Array weights(Tensor(DType::F64, {end - first + 1}));
    Sizes keyIndex(index), pair(index);
    for (int64_t n = first; n < end; ++n) {
      keyIndex[rows] = pair[columns] = n;
      double score = scale * dot<double>(query.line(index, columns),
                                         key.line(keyIndex, columns));
      score = cap == 0 ? score : cap * std::tanh(score / cap);
      weights.set(n - first, score + bias.get<double>(pair));
    }
    weights.set(end - first, sinks.get<double>(index));
    softmax(weights, weights);
    for (double &weight : weights.tensor().values<double>())
      if (op.getZeroNan() && std::isnan(weight))
        weight = 0;
    Array seen = weights.sliced({0}, {end - first});
    for (pair[columns] = 0; pair[columns] < result.size(-1); ++pair[columns])
      result.set(
          pair,
          dot<double>(seen,
                      value.line(pair, rows).sliced({first}, {end - first})));
  });
}

} // namespace rlx::evaluator
