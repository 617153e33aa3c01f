// Between the file's tensors and matrices. An absent tensor is an empty matrix.
#pragma once

#include "farpoint/v1/model.pb.h"
#include "model/gp/matrix.h"

namespace farpoint {

inline simd::View<const double> ViewOf(const v1::Tensor& tensor) {
  return {tensor.values().data(), static_cast<size_t>(tensor.rows()),
          static_cast<size_t>(tensor.columns())};
}

inline Matrix ToMatrix(const v1::Tensor& tensor) {
  return Matrix::Map(tensor.values().data(), tensor.rows(), tensor.columns());
}

inline Matrix ToMatrix(const google::protobuf::RepeatedField<double>& row) {
  return Matrix::Map(row.data(), 1, row.size());
}

inline void Store(const Matrix& matrix, google::protobuf::RepeatedField<double>* values) {
  values->Assign(matrix.data(), matrix.data() + matrix.size());
}

inline void Store(const Matrix& matrix, v1::Tensor* tensor) {
  tensor->set_rows(static_cast<int>(matrix.rows()));
  tensor->set_columns(static_cast<int>(matrix.cols()));
  Store(matrix, tensor->mutable_values());
}

}  // namespace farpoint
