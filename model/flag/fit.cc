#include "model/flag/fit.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/option_name.h"
#include "model/features/fit.h"
#include "model/flag/faults.h"
#include "model/flag/fit_knn.h"
#include "model/flag/limits.h"
#include "model/flag/mahalanobis_scorer.h"
#include "model/flag/options.h"
#include "model/gp/geometry.h"
#include "model/gp/normal.h"
#include "model/gp/tensors.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

// The points that fit into FlagOptions' bounds, at `width` values each.
size_t MostPoints(size_t width) {
  return std::min<size_t>(kFlagOptions.most_points,
                          kFlagOptions.most_values / std::max<size_t>(width, 1));
}

// The views' own encoding: numbers as they are, and the commonest categories. A timestamp gives no
// input, since a later date is no reason to flag a row.
absl::StatusOr<v1::Scaling> FitInputs(const Dataset& data, const Indices& rows) {
  const int features = data.schema.features_size();
  const int categorical = static_cast<int>(std::ranges::count_if(
      data.schema.features(), [](const v1::Feature& f) { return !f.categories().empty(); }));
  const int room = (kFlagOptions.wide - features + categorical) / std::max(categorical, 1);
  const int indicators = std::clamp(room, 2, kFlagOptions.most_indicators);
  const EncodingOptions options{.warp = false,
                                .time = false,
                                .gap_indicators = false,
                                .most_indicators = data.schema.embedding() ? 0 : indicators,
                                .exposure = true};
  FARPOINT_ASSIGN_OR_RETURN(v1::Scaling scaling, FitScaling(data, rows, options));
  scaling.clear_target_centre();
  scaling.clear_target_scale();
  if (data.schema.embedding()) {  // One vector, whose entries share their unit.
    std::ranges::fill(*scaling.mutable_input_centre(), 0);
    std::ranges::fill(*scaling.mutable_input_scale(), 1);
  }
  FARPOINT_RETURN_IF_ERROR(FitImputation(data, rows, scaling));
  scaling.clear_gap_deviations();
  scaling.set_rounds_imputed(true);
  return scaling;
}

// Takes a skewed input to about a Gaussian, so that its small values lie as far apart as its large
// ones. Beyond the knots it goes on at the slope of their outer third, which noise moves less than
// the last piece's.
v1::PiecewiseLinear FitWarp(std::vector<double> values) {
  constexpr double kReach = 2.5;
  std::ranges::sort(values);
  const v1::PiecewiseLinear scores = NormalScores(values, kReach);
  const auto &x = scores.x(), &y = scores.y();
  const double median = values[values.size() / 2];
  const double low = median - x[0], high = *x.rbegin() - median;
  if (x.size() < 3 || std::max(low, high) <= kFlagOptions.skew * std::min(low, high)) return {};

  v1::PiecewiseLinear warp;
  const auto add = [&](double input, double image) {
    warp.add_x(input);
    warp.add_y(image);
  };
  const int third = x.size() / 3, last = x.size() - 1;
  add(2 * x[0] - x[third], 2 * y[0] - y[third]);
  for (int k = 0; k <= last; ++k) add(x[k], y[k]);
  add(2 * x[last] - x[last - third], 2 * y[last] - y[last - third]);
  return warp;
}

void FitWarps(const Matrix& x, const Layout& layout, v1::Views& views) {
  for (Index i = 0; i < x.cols(); ++i) views.add_warps();
  for (const int j : layout.numbers) {
    const auto input = static_cast<int>(layout.encoder.first_input(j));
    *views.mutable_warps(input) = FitWarp({x.col(input).begin(), x.col(input).end()});
  }
}

// Some training rows, in every form that a view takes.
struct Sample {
  Sample(const TrainingSet& set, const Indices& rows, const v1::Views& views)
      : values(rows.size(), set.data().inputs.width), inputs(set.Inputs(rows)), warped(inputs) {
    for (size_t i = 0; i < rows.size(); ++i) {
      std::ranges::copy(set.data().inputs[rows[i]], Into(values).Row(i));
    }
    Warp(views, ViewOf(inputs), Into(warped));
  }

  ScorerRows For(bool warp) const { return {ViewOf(values), ViewOf(warp ? warped : inputs)}; }

  Matrix values, inputs, warped;
};

// Until a view is weighed, its slope and intercept are its Weighting's weight and prior.
v1::View* AddScorer(Weighting evidence, bool warped, StoredScorers& views) {
  v1::View* view = views.Add();
  view->set_slope(evidence.weight);
  view->set_intercept(evidence.prior);
  view->set_warped(warped);
  return view;
}

// The views that a table has room for. Limits are those of all of `rows`.
absl::StatusOr<StoredScorers> FitScorers(const Rows& table, const Indices& rows,
                                         const Sample& sample, const Sample& novel,
                                         const Layout& layout, bool hold_rows) {
  StoredScorers views;
  const auto add = [&](Weighting evidence, bool warped) {
    return AddScorer(evidence, warped, views);
  };
  if (layout.schema.embedding()) {
    *add(kFlagOptions.whitened, false)->mutable_support() =
        FitReducedSupport(DistinctRows(sample.inputs, sample.inputs.rows()), true);
    return views;
  }
  const bool wide = sample.inputs.cols() > kFlagOptions.wide;
  if (hold_rows) {
    // A row's copies would fill its neighbours' places. To the other views they are evidence.
    const auto points = [](const Matrix& x) { return DistinctRows(x, MostPoints(x.cols())); };
    v1::Support& whitened = *add(kFlagOptions.whitened, false)->mutable_support();
    if (wide && sample.inputs.cols() > 2 * table.size()) {  // A full metric would dwarf the table.
      whitened = FitReducedSupport(points(sample.inputs), false);
    } else {
      FARPOINT_ASSIGN_OR_RETURN(whitened, FitWhitenedSupport(points(sample.inputs), layout));
    }
    if (!wide) {
      *add(kFlagOptions.plain, true)->mutable_support() =
          FitPlainSupport(points(sample.warped), layout);
    }
  }
  if (layout.numbers.empty()) return views;
  for (const bool one_column : {false, true}) {
    if (wide) break;
    v1::View* view = add(one_column ? kFlagOptions.one_column : kFlagOptions.relations, one_column);
    FARPOINT_ASSIGN_OR_RETURN(
        *view->mutable_relations(),
        FitRelations(sample.For(view->warped()), novel.For(view->warped()), layout));
    view->mutable_relations()->set_one_column(one_column);
  }
  v1::Limits limits = FitLimits(table, rows, layout);
  *add(kFlagOptions.range, false)->mutable_limits() = limits;
  limits.set_strict(true);
  *add(kFlagOptions.rules, false)->mutable_limits() = std::move(limits);
  return views;
}

// They share the metric of the last view that holds rows.
absl::Status AddFaultScorers(const Sample& faults, StoredScorers& views) {
  if (faults.inputs.rows() == 0) return absl::OkStatus();
  const auto index = static_cast<int>(std::ranges::count_if(views, &v1::View::has_support) - 1);
  const v1::View& shared = views[index];
  const auto add = [&](Weighting evidence, v1::Faults stored) {
    stored.set_support(index);
    *AddScorer(evidence, shared.warped(), views)->mutable_faults() = std::move(stored);
  };
  const Matrix& x = shared.warped() ? faults.warped : faults.inputs;
  add(kFlagOptions.faults, FitNearFaults(shared.support(), x));
  FARPOINT_ASSIGN_OR_RETURN(v1::Faults direction, FitFaultDirection(shared.support(), x));
  add(kFlagOptions.faults, std::move(direction));
  return absl::OkStatus();
}

// Adds a view's scores of the rows to `scores`.
absl::Status ScoreRows(const StoredScorers& views, int index, const Layout& layout,
                       const Sample& sample, std::vector<double>& scores) {
  constexpr size_t kTile = 24;
  FARPOINT_ASSIGN_OR_RETURN(const auto view, MakeScorer(views[index], views, layout));
  const ScorerRows rows = sample.For(views[index].warped());
  ScorerScratch scratch;
  for (size_t first = 0; first < rows.inputs.rows; first += kTile) {
    const size_t count = std::min(kTile, rows.inputs.rows - first);
    scores.resize(scores.size() + count);
    view->Score({rows.values.Rows(first, count), rows.inputs.Rows(first, count)},
                std::span(scores).last(count), scratch);
  }
  return absl::OkStatus();
}

// Where ordinary rows often stray far past the range, as in a process that wanders, the upper
// quartile of their excesses becomes the unit. `offences` are their scores, in descending order.
// Returns the factor.
double WidenUnits(const std::vector<double>& offences, v1::Limits& limits) {
  constexpr size_t kEnough = 20;
  if (offences.size() < kEnough) return 1;
  const double factor = std::max(1.0, std::expm1(offences[offences.size() / 4]));
  for (v1::Bounds& bounds : *limits.mutable_numbers()) {
    bounds.set_low_unit(factor * bounds.low_unit());
    bounds.set_high_unit(factor * bounds.high_unit());
  }
  return factor;
}

// Turns the view's weight and prior into a line in its own score, given what ordinary rows score.
// Those are kept in step with its units.
void Weigh(std::vector<double>& in_order, v1::View& view) {
  std::vector<double> scores = in_order;
  std::ranges::sort(scores, std::greater());
  double slope = 0, intercept = 0;  // Of the surprise.
  if (view.has_limits()) {
    // Any offence is as surprising as offences are rare, and a larger excess rarer by its square. A
    // rule that was never broken counts as broken by a tenth of a row.
    const double rows = static_cast<double>(scores.size());
    std::erase_if(scores, [](double score) { return std::isinf(score); });
    intercept = std::log((rows + 1) / (scores.size() + (view.limits().strict() ? 0.1 : 1)));
    const double factor = WidenUnits(scores, *view.mutable_limits());
    for (double& score : in_order)
      score = score > 0 ? std::log1p(std::expm1(score) / factor) : score;
    slope = 2;
  } else {
    // An exponential tail. One more excess of a usual size steadies the mean of a few, and the
    // floor allows for scores that are all the same.
    constexpr double kUsualExcess = 0.3, kLeastExcess = 0.02;
    scores.resize(std::max<size_t>(1, std::ceil(kFlagOptions.tail * scores.size())));
    const double start = scores.back(), count = static_cast<double>(scores.size());
    const double excess = std::accumulate(scores.begin(), scores.end(), 0.0) - count * start;
    slope = 1 / std::max((excess + kUsualExcess) / count, kLeastExcess);
    intercept = -std::log(kFlagOptions.tail) - slope * start;
  }
  view.set_intercept(view.intercept() + view.slope() * intercept);
  view.set_slope(view.slope() * slope);
}

// The flag's score of row i, from each scorer's own.
double TotalEvidence(const v1::Views& views, const std::vector<std::vector<double>>& scores,
                     size_t i) {
  std::vector<double> evidence(scores.size());
  for (int v = 0; v < views.views_size(); ++v)
    evidence[v] = views.views(v).slope() * scores[v][i] + views.views(v).intercept();
  return LogSumExp({evidence.data(), evidence.size(), 1}, 0);
}

absl::Status FitTable(const TrainingSet& set, const TrainingSet& faults, const Layout& layout,
                      const Indices& chosen, bool hold_rows, v1::Views& views,
                      std::vector<double>& held_out_scores) {
  const Rows& table = set.data().inputs;
  const Matrix x = set.Inputs(chosen);
  Indices novel;
  for (const size_t row : chosen) {
    const bool room = hold_rows && novel.size() < kFlagOptions.most_centres;
    if (room && std::ranges::binary_search(set.favoured(), row)) novel.push_back(row);
  }
  if (!layout.schema.embedding()) FitWarps(x, layout, views);
  FARPOINT_ASSIGN_OR_RETURN(*views.mutable_views(),
                            FitScorers(table, set.rows(), Sample(set, chosen, views),
                                       Sample(set, novel, views), layout, hold_rows));
  const Sample faulty(faults, faults.rows(), views);
  FARPOINT_RETURN_IF_ERROR(AddFaultScorers(faulty, *views.mutable_views()));

  // What ordinary rows score: each stretch of the table, under the views of the others.
  Indices ordered = chosen;
  std::ranges::sort(ordered);
  const size_t folds = std::min<size_t>(kFlagOptions.folds, ordered.size());
  const size_t enough =
      std::min<size_t>(kFlagOptions.reference_rows, kFlagOptions.reference_values / x.cols());
  std::vector<std::vector<double>> scores(views.views_size());
  size_t scored = 0;
  std::vector<Indices> stretches = Stretches(ordered, folds);
  const bool series = set.folds().in_time_order();
  if (series) std::ranges::reverse(stretches);  // The newest are most like those to come.

  for (const Indices& stretch : stretches) {
    if (folds < 2 || scored >= enough) break;
    const auto others = [&](Indices rows) {
      std::erase_if(rows, [&](size_t i) { return i >= stretch.front() && i <= stretch.back(); });
      return rows;
    };
    FARPOINT_ASSIGN_OR_RETURN(
        StoredScorers fitted,
        FitScorers(table, others(set.rows()), Sample(set, others(chosen), views),
                   Sample(set, others(novel), views), layout, hold_rows));
    FARPOINT_RETURN_IF_ERROR(AddFaultScorers(faulty, fitted));
    const Sample held_out(set, stretch, views);
    for (int v = 0; v < fitted.size(); ++v) {
      FARPOINT_RETURN_IF_ERROR(ScoreRows(fitted, v, layout, held_out, scores[v]));
    }
    scored += stretch.size();
  }
  for (int v = 0; v < views.views_size(); ++v) Weigh(scores[v], *views.mutable_views(v));
  if (!series || !hold_rows) return absl::OkStatus();
  // They were scored from the last stretch back.
  size_t end = 0;
  for (size_t k = 0; end < scored; ++k) {
    end += stretches[k].size();
    for (size_t i = end; i-- > end - stretches[k].size();)
      held_out_scores.push_back(TotalEvidence(views, scores, i));
  }
  std::ranges::reverse(held_out_scores);
  return absl::OkStatus();
}

void FitImages(const TrainingSet& set, Random& random, v1::Support& support) {
  const size_t most = MostPoints(kFlagOptions.image_components);
  const Matrix x = DistinctRows(set.Inputs(set.Choose(2 * most, random)), most);
  support = FitReducedSupport(x, false);
  AddLayer(kFlagOptions.image_inducing_points, support);
  support.set_layer_weight(kFlagOptions.layer_weight);
}

// An input whose level wanders between stretches will wander further. FlagOptions says how much
// room it gets.
std::vector<double> Slack(const TrainingSet& set) {
  constexpr size_t kRowsOfAStretch = 1000;
  const Index inputs = static_cast<Index>(set.encoder().inputs());
  Eigen::ArrayXXd means(kFlagOptions.stretches, inputs), variances = means;
  Index k = 0;
  for (const Indices& stretch : Stretches(set.rows(), kFlagOptions.stretches)) {
    if (stretch.empty()) return {};
    Indices some(std::min(stretch.size(), kRowsOfAStretch));
    for (size_t i = 0; i < some.size(); ++i) some[i] = stretch[i * stretch.size() / some.size()];
    const Matrix x = set.Inputs(some);
    means.row(k) = x.colwise().mean();
    variances.row(k++) = Centred(x).array().square().colwise().mean();
  }
  const auto between = (means.rowwise() - means.colwise().mean()).square().colwise().mean().eval();
  const auto within = variances.colwise().mean().eval();
  const double most = kFlagOptions.most_slack *
                      std::min(1.0, std::pow(kFlagOptions.short_history / set.rows().size(), 3));
  const Eigen::ArrayXd slack =
      ((between + within) *
       (kFlagOptions.slack * (between / (within + 1e-12) - kFlagOptions.steady).max(0).square())
           .min(most))
          .transpose();
  return {slack.begin(), slack.end()};
}

absl::Status FitFeatures(const TrainingSet& given, const Rows& fault_rows, bool hold_rows,
                         Random& random, v1::Views& views, std::vector<double>& held_out_scores) {
  const Dataset& data = given.data();
  FARPOINT_ASSIGN_OR_RETURN(*views.mutable_scaling(), FitInputs(data, given.rows()));
  Layout layout(data.schema, views.scaling());
  TrainingSet set(data, given.rows(), views.scaling());
  set.Favour(given.favoured());
  const size_t inputs = layout.encoder.inputs();
  if (inputs == 0) return absl::OkStatus();
  if (set.folds().in_time_order() && !data.schema.embedding()) layout.slack = Slack(set);
  const Dataset fault_data{data.schema, fault_rows};
  const Indices all_faults = AllRows(fault_rows.size());
  const TrainingSet faults(fault_data, all_faults, views.scaling());
  if (!data.schema.embedding()) {
    return FitTable(set, faults, layout, set.Choose(2 * MostPoints(inputs), random), hold_rows,
                    views, held_out_scores);
  }
  if (!hold_rows) return absl::OkStatus();
  // The whole vectors are in memory while they are reduced.
  const size_t most = MostPoints(std::max<size_t>(kFlagOptions.embedding_components, inputs / 8));
  const Indices chosen = set.Choose(most, random);
  if (!all_faults.empty() || set.folds().in_time_order())
    return FitTable(set, faults, layout, chosen, hold_rows, views, held_out_scores);
  v1::View& view = *views.add_views();  // Alone, it needs no weighing.
  *view.mutable_support() = FitReducedSupport(DistinctRows(set.Inputs(chosen), most), true);
  view.set_slope(1);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<double>> FitFlag(const TrainingSet& set, const Rows& faults,
                                            std::optional<v1::OodScoreKind> kind,
                                            v1::Model& model) {
  const simd::FlushDenormals flush;
  Random random(model.training().options().seed());
  v1::OodScore& score = *model.mutable_ood_score();
  score.set_kind(kind.value_or(v1::OOD_SCORE_KIND_COMBINED));
  const bool hold_rows = score.kind() != v1::OOD_SCORE_KIND_ENTROPY,
             images = model.schema().has_image();
  std::vector<double> held_out_scores;
  if (!images) {
    FARPOINT_RETURN_IF_ERROR(
        FitFeatures(set, faults, hold_rows, random, *score.mutable_views(), held_out_scores));
  } else if (hold_rows) {
    FitImages(set, random, *score.mutable_support());
  }

  if (!model.stages().empty()) {
    score.set_entropy_weight(images                    ? kFlagOptions.entropy_weight
                             : held_out_scores.empty() ? kFlagOptions.views_entropy_weight
                                                       : 0);
    constexpr double kLeastFloor = 1e-30;  // A run that diverged may have next to no variance.
    const double variance = FirstLayer(*model.stages().rbegin()).kernel_variance();
    score.set_entropy_floor(std::max(kFlagOptions.entropy_floor * variance, kLeastFloor));
    return held_out_scores;
  }
  if (!hold_rows)
    return Invalid(OptionName("ood_score", "entropy") + " needs a network, and so a " +
                   OptionName("target"));
  score.set_kind(v1::OOD_SCORE_KIND_SUPPORT);
  if (!score.views().views().empty()) {
    v1::Support& support = *score.mutable_views()->mutable_views(0)->mutable_support();
    AddLayer(kFlagOptions.inducing_points, support);
  }
  return held_out_scores;
}

}  // namespace farpoint
