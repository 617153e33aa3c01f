// Fits a memory by how well each row is predicted from the others.
#pragma once

#include <span>

#include "farpoint/thread_pool.h"
#include "model/gp/random.h"
#include "model/memory/residual_gp.h"

namespace farpoint {

// What a row's prediction from its neighbours is judged by. The residuals of classes are nothing
// like a Student-t's, so there only the mean counts.
enum class ResidualLoss { kStudentT, kSquaredError };

// The loss of the residuals of `row`, given its neighbours outside its set. Adds to `gradient` the
// derivatives in the logs of the Z weights, the signal, the noise and the degrees of freedom.
double LeaveOneOutLoss(const ResidualGp& memory, const v1::Memory& stored, ResidualLoss loss,
                       size_t row, std::span<const size_t> sets, LocalGp& gp,
                       std::span<double> gradient);

// Adds the rows of `f`, with their N x P residuals.
void Remember(const Latents& f, const Matrix& residuals, v1::Memory& memory);

// A memory of these rows. Rows with the same entry in `sets` may not predict each other, or the
// weights would learn to copy from the row next door, which a new row will not have.
v1::Memory FitResidualGp(const Latents& f, const Matrix& residuals, std::span<const size_t> sets,
                         ResidualLoss loss, Random& random, ThreadPool& pool);

}  // namespace farpoint
