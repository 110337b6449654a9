// What the classifiers and the regressors of ai.onnx.ml share. Where their spec
// is silent, as on two classes with one score, this follows ONNX Runtime.

#ifndef RLX_FRONTEND_ONNX_ML_SCORES_H
#define RLX_FRONTEND_ONNX_ML_SCORES_H

#include "frontend/onnx/Lookup.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Walker.h"

namespace rlx::importer {

using Floats = std::vector<float>;

/// The first input as a matrix of `dtype`. A vector is one row.
Value featureRows(Node &node, DType dtype = DType::F32);
/// `values`, which are those of `attribute` and must fill `shape`.
Value constantOfShape(Node &node, const char *attribute, const Floats &values,
                      const Shape &shape);
/// `x` times the rows of the matrix `weights`, whose length `x` must have.
Value dotRows(Node &node, Value x, Value weights);

/// In the order of TreeEnsemble's numbers.
enum class Transform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };
Transform postTransform(Node &node);
Value transformed(Value scores, Transform transform);
/// A regressor with one target has only its probit taken.
Value transformedTargets(Value scores, Transform transform);
/// The scores of two classes, from a column with the second's. That is a
/// probability, or else a margin.
Value twoScores(Value score, Transform transform, bool isProbability);

/// Those of "classlabels_strings", or else of the attribute `integers`.
Keys classLabels(Node &node, const char *integers);
/// The label of each row's highest score; the first of equal ones.
Item bestLabels(Node &node, const Keys &labels, Value scores);
/// The second label where a column of bools holds, and else the first.
Item eitherLabel(Node &node, const Keys &labels, Value isSecond);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_ML_SCORES_H
