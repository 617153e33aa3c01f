#include "model/gp/ops.h"

#include <algorithm>
#include <functional>

namespace farpoint {
namespace {

template <typename Function>
Matrix Zip(const Matrix& a, const Matrix& b, Function function) {
  Matrix result(std::max(a.rows(), b.rows()), std::max(a.cols(), b.cols()));
  const Index a_step = a.cols() > 1, b_step = b.cols() > 1;
  for (Index i = 0; i < result.rows(); ++i) {
    const double* a_row = &a(a.rows() > 1 ? i : 0, 0);
    const double* b_row = &b(b.rows() > 1 ? i : 0, 0);
    double* out = &result(i, 0);
    for (Index j = 0; j < result.cols(); ++j) {
      out[j] = function(a_row[j * a_step], b_row[j * b_step]);
    }
  }
  return result;
}

Matrix SumOfRows(const Matrix& x) {
  Matrix sum = x.row(0);
  for (Index i = 1; i < x.rows(); ++i) sum += x.row(i);
  return sum;
}

// Sums over the directions in which `operand` was stretched.
void AddStretched(Var operand, Matrix gradient) {
  if (operand.rows() < gradient.rows()) gradient = SumOfRows(gradient);
  if (operand.cols() < gradient.cols()) gradient = gradient.rowwise().sum().eval();
  operand.AddGradient(std::move(gradient));
}

// A sum of x along one or both directions.
Var Summed(Var x, Matrix sums) {
  return RecordOp(std::move(sums), {x}, [x](Matrix& d, const Matrix&) {
    x.AddGradient(Zip(x.value(), d, [](double, double term) { return term; }));
  });
}

}  // namespace

Var operator+(Var a, Var b) {
  return RecordOp(Zip(a.value(), b.value(), std::plus()), {a, b}, [a, b](Matrix& d, const Matrix&) {
    if (a.tracked()) AddStretched(a, d);
    if (b.tracked()) AddStretched(b, std::move(d));
  });
}

Var operator*(Var a, Var b) {
  return RecordOp(Zip(a.value(), b.value(), std::multiplies()), {a, b},
                  [a, b](Matrix& d, const Matrix&) {
                    if (a.tracked()) AddStretched(a, Zip(d, b.value(), std::multiplies()));
                    if (b.tracked()) AddStretched(b, Zip(d, a.value(), std::multiplies()));
                  });
}

Var operator+(Var a, double b) {
  return RecordOp(a.value().array() + b, {a},
                  [a](Matrix& d, const Matrix&) { a.AddGradient(std::move(d)); });
}

Var operator*(double a, Var b) {
  return RecordOp(a * b.value(), {b}, [a, b](Matrix& d, const Matrix&) { b.AddGradient(a * d); });
}

Var Reciprocal(Var x) {
  return RecordOp(x.value().cwiseInverse(), {x}, [x](Matrix& d, const Matrix& y) {
    x.AddGradient(-d.array() * y.array().square());
  });
}

Var Exp(Var x) {
  return RecordOp(x.value().array().exp(), {x},
                  [x](Matrix& d, const Matrix& y) { x.AddGradient(d.cwiseProduct(y)); });
}

Var Log(Var x) {
  return RecordOp(x.value().array().log(), {x},
                  [x](Matrix& d, const Matrix&) { x.AddGradient(d.cwiseQuotient(x.value())); });
}

Var Sqrt(Var x) {
  return RecordOp(x.value().cwiseSqrt(), {x},
                  [x](Matrix& d, const Matrix& y) { x.AddGradient(0.5 * d.cwiseQuotient(y)); });
}

Var Product(Var left, Var right) {
  return RecordOp(Product(left.value(), right.value()), {left, right},
                  [left, right](Matrix& d, const Matrix&) {
                    if (left.tracked()) {
                      AddProduct(ViewOf(d), Transposed(right.value()), left.gradient());
                    }
                    if (right.tracked()) {
                      AddProduct(Transposed(left.value()), ViewOf(d), right.gradient());
                    }
                  });
}

Var Transpose(Var x) {
  return RecordOp(x.value().transpose(), {x},
                  [x](Matrix& d, const Matrix&) { x.AddGradient(d.transpose()); });
}

Var Sum(Var x) { return Summed(x, Scalar(x.value().sum())); }
Var RowSums(Var x) { return Summed(x, x.value().rowwise().sum()); }
Var ColumnSums(Var x) { return Summed(x, SumOfRows(x.value())); }

Var SquaredNorms(Var x) {
  Matrix norms(x.rows(), 1);
  simd::Kernels<double>::SquaredNorms(ViewOf(x.value()), Into(norms));
  return RecordOp(std::move(norms), {x}, [x](Matrix& d, const Matrix&) {
    Matrix& sum = x.FullGradient();
    for (Index i = 0; i < x.rows(); ++i) sum.row(i) += 2 * d(i, 0) * x.value().row(i);
  });
}

Var Join(const std::vector<Var>& parts) {
  Index columns = 0;
  for (const Var part : parts) columns += part.cols();
  Matrix joined(parts[0].rows(), columns);
  Index first = 0;
  for (const Var part : parts) {
    joined.middleCols(first, part.cols()) = part.value();
    first += part.cols();
  }
  return parts[0].tape().RecordOp(std::move(joined), parts, [parts](Matrix& d, const Matrix&) {
    Index start = 0;
    for (const Var part : parts) {
      part.AddGradient(d.middleCols(start, part.cols()));
      start += part.cols();
    }
  });
}

Var Columns(Var x, Index first, Index count) {
  return RecordOp(x.value().middleCols(first, count), {x}, [=](Matrix& d, const Matrix&) {
    x.FullGradient().middleCols(first, count) += d;
  });
}

Var Reshape(Var x, Index columns) {
  if (columns == x.cols()) return x;
  return RecordOp(Matrix::Map(x.value().data(), x.value().size() / columns, columns), {x},
                  [x](Matrix& d, const Matrix&) {
                    d.resize(x.rows(), x.cols());  // The same size, so the values stay.
                    x.AddGradient(std::move(d));
                  });
}

Var GatherRows(Var x, std::vector<Index> rows, Index side_by_side) {
  const Index width = x.cols();
  Matrix gathered(rows.size() / side_by_side, side_by_side * width);
  for (size_t i = 0; i < rows.size(); ++i) {
    for (Index j = 0; j < width; ++j) gathered.data()[i * width + j] = x.value()(rows[i], j);
  }
  return RecordOp(std::move(gathered), {x},
                  [x, width, rows = std::move(rows)](Matrix& d, const Matrix&) {
                    Matrix& sum = x.FullGradient();
                    for (size_t i = 0; i < rows.size(); ++i) {
                      for (Index j = 0; j < width; ++j) sum(rows[i], j) += d.data()[i * width + j];
                    }
                  });
}

}  // namespace farpoint
