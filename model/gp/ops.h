// Differentiable matrix algebra. The arithmetic operators work element by element, and stretch an
// operand that has one row or one column.
#pragma once

#include <vector>

#include "model/gp/tape.h"

namespace farpoint {

Var operator+(Var a, Var b);
Var operator*(Var a, Var b);
Var operator+(Var a, double b);
Var operator*(double a, Var b);
Var Reciprocal(Var x);
inline Var operator-(Var a, Var b) { return a + -1.0 * b; }
inline Var operator/(Var a, Var b) { return a * Reciprocal(b); }

Var Exp(Var x);
Var Log(Var x);
Var Sqrt(Var x);

Var Product(Var left, Var right);
Var Transpose(Var x);

Var Sum(Var x);           // 1 x 1
Var RowSums(Var x);       // N x 1
Var ColumnSums(Var x);    // 1 x M
Var SquaredNorms(Var x);  // N x 1

// The matrices side by side.
Var Join(const std::vector<Var>& parts);
Var Columns(Var x, Index first, Index count);
// The same values, in row-major order, in rows of another length.
Var Reshape(Var x, Index columns);
// The listed rows of x, `side_by_side` of them to a row of the result.
Var GatherRows(Var x, std::vector<Index> rows, Index side_by_side = 1);

}  // namespace farpoint
