#include "farpoint/predictor.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <list>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "farpoint/model_file.h"
#include "model/flag/conformal.h"
#include "model/flag/support.h"
#include "model/predict/detail.h"
#include "model/predict/outputs.h"
#include "model/store/summary.h"

namespace farpoint {
namespace {

// The working memory of one call, for any model.
struct Scratch {
  simd::Buffer<double> inputs, logits, remaining;
  std::vector<Encoder::Outcome> outcomes;
  std::vector<int> order;
  FastNetwork::Scratch network;
  SupportScratch support;
  RelevanceScratch relevance;
};

// Lends out Scratch. Memory thus grows with the calls that run at once, and not with the threads
// that have ever made one, of which a server has hundreds.
class ScratchLoan {
 public:
  ScratchLoan() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) idle_.emplace_back();
    own_.splice(own_.end(), idle_, idle_.begin());
  }
  ~ScratchLoan() {
    const std::lock_guard lock(mutex_);
    idle_.splice(idle_.begin(), own_);
  }

  Scratch& operator*() { return own_.front(); }

 private:
  // Never destroyed, since a thread may still answer while the program exits.
  static std::list<Scratch>& Idle() {
    static auto* const idle = new std::list<Scratch>;
    return *idle;
  }

  static inline std::mutex mutex_;
  std::list<Scratch>& idle_ = Idle();  // Guarded by mutex_.
  std::list<Scratch> own_;
};

absl::Status CheckOptions(const v1::Model& model, const PredictOptions& options) {
  if (!(options.interval_level > 0 && options.interval_level < 1)) {
    return Invalid("an interval level lies between 0 and 1, and ", options.interval_level,
                   " does not");
  }
  if (options.explain < 0) return Invalid("the number of inputs to blame cannot be negative");
  if (options.explain > 0 && (model.schema().has_image() || !model.ood_score().has_support())) {
    return Invalid("only a model of a table can name the inputs to blame");
  }
  if (!options.false_alarm_rate) return absl::OkStatus();
  return CheckRate(*options.false_alarm_rate, model.calibration().ood_scores_size());
}

}  // namespace

struct Predictor::Parts {
  explicit Parts(v1::Model stored)
      : model(std::move(stored)),
        summary(Summarize(model)),
        encoder(model.schema(), model.scaling()),
        uses_support(model.ood_score().kind() != "entropy"),
        uses_entropy(model.ood_score().kind() != "support") {}

  void FillTile(const Rows& rows, size_t first, size_t count, Predictions& out,
                Scratch& scratch) const;
  void Flag(const FastMoments& last, size_t row, int unseen, size_t at, Predictions& out) const;
  void Explain(std::span<const double> row, std::span<const double> inputs, std::span<int> blamed,
               Scratch& scratch) const;

  const v1::Model model;
  const v1::ModelSummary summary;
  const Encoder encoder;
  const bool uses_support, uses_entropy;
  FastNetwork network;
  std::unique_ptr<const Support> support;
};

void Predictor::Parts::FillTile(const Rows& rows, size_t first, size_t count, Predictions& out,
                                Scratch& scratch) const {
  const simd::View<double> inputs = scratch.inputs.Shape(count, encoder.inputs());
  scratch.outcomes.resize(count);
  for (size_t i = 0; i < count; ++i) {
    scratch.outcomes[i] = encoder.Encode(rows[first + i], RowOf(inputs, i));
  }
  const std::span<const FastMoments> moments = network.Forward(inputs, scratch.network);
  if (uses_support) support->Score(inputs, {&out.ood_score[first], count}, scratch.support);

  for (size_t i = 0, at = first; i < count; ++i, ++at) {
    const Encoder::Outcome& outcome = scratch.outcomes[i];
    if (const auto unread = rows.errors.find(at); unread != rows.errors.end()) {
      out.Fail(at, unread->second);
      continue;
    }
    if (outcome.faulty >= 0) {
      out.Fail(at, encoder.Fault(rows[at], outcome.faulty));
      continue;
    }
    const bool finite = WriteOutputs(model, moments.back(), i, at, out, scratch.logits);
    // A row of gaps is imputed to the middle of the data, but nothing is known of it.
    const bool empty = outcome.imputed == rows.width;
    Flag(moments.back(), i, empty ? 1 : outcome.unseen, at, out);
    if (!finite || !std::isfinite(out.ood_score[at])) {
      out.Fail(at, "the model's numbers overflow on this row");
      continue;
    }
    out.imputed[at] = outcome.imputed;
    if (out.blamed > 0) {
      Explain(rows[at], RowOf(inputs, i), {&out.ood_features[at * out.blamed], out.blamed},
              scratch);
    }
    if (const size_t details = out.detail_names.size(); details > 0) {
      const std::span<double> relevance =
          WriteMomentDetail(model, moments, i, count, {&out.detail[at * details], details});
      LocalRelevance(network, encoder, RowOf(inputs, i), relevance, scratch.relevance);
    }
  }
}

void Predictor::Parts::Flag(const FastMoments& last, size_t row, int unseen, size_t at,
                            Predictions& out) const {
  double& score = out.ood_score[at];
  if (!uses_support) {
    score = out.distributional_entropy[at];
  } else if (uses_entropy) {
    // The entropy of one output, but for a floor under which float32 could not rank rows.
    const double variance = AverageOverPaths(last, row, 0).nonparametric;
    score +=
        model.ood_score().entropy_weight() * std::log(variance + model.ood_score().entropy_floor());
  }
  const auto& held_out = model.calibration().ood_scores();
  if (unseen > 0) score = unseen + (held_out.empty() ? score : std::max(score, *held_out.rbegin()));
  if (!out.options.false_alarm_rate) return;
  out.ood_p_value[at] = PValue(model.calibration(), score);
  out.is_ood[at] = out.ood_p_value[at] <= *out.options.false_alarm_rate;
}

// An unseen category is the first to blame, and an imputed value the last.
void Predictor::Parts::Explain(std::span<const double> row, std::span<const double> inputs,
                               std::span<int> blamed, Scratch& scratch) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::span<double> remaining = Values(scratch.remaining.Shape(1, row.size()));
  support->Blame(row, inputs, encoder, remaining, scratch.support);
  for (int j = 0; j < model.schema().features_size(); ++j) {
    if (std::isnan(row[j] + remaining[j])) remaining[j] = kInfinity;
    if (row[j] == kUnseen && !model.schema().features(j).categories().empty()) {
      remaining[j] = -kInfinity;
    }
  }
  scratch.order.resize(row.size());
  std::iota(scratch.order.begin(), scratch.order.end(), 0);
  const auto rank = [&](int j) { return std::pair(remaining[j], j); };
  std::ranges::partial_sort_copy(scratch.order, blamed, {}, rank, rank);
}

absl::StatusOr<std::shared_ptr<const Predictor>> Predictor::Create(v1::Model model) {
  FARPOINT_RETURN_IF_ERROR(ValidateModel(model));
  const simd::FlushDenormals flush;
  auto parts = std::make_unique<Parts>(std::move(model));
  FARPOINT_ASSIGN_OR_RETURN(parts->network, FastNetwork::Create(parts->model));
  if (parts->model.ood_score().has_support()) {
    FARPOINT_ASSIGN_OR_RETURN(Support support, Support::Create(parts->model, parts->encoder));
    parts->support = std::make_unique<Support>(std::move(support));
  }
  return std::shared_ptr<const Predictor>(new Predictor(std::move(parts)));
}

absl::StatusOr<std::shared_ptr<const Predictor>> Predictor::Load(const std::string& path) {
  FARPOINT_ASSIGN_OR_RETURN(v1::Model model, LoadModel(path));
  return Create(std::move(model));
}

Predictor::Predictor(std::unique_ptr<const Parts> parts) : parts_(std::move(parts)) {}
Predictor::~Predictor() = default;

const v1::Model& Predictor::model() const { return parts_->model; }
const v1::ModelSummary& Predictor::summary() const { return parts_->summary; }

absl::StatusOr<Predictions> Predictor::Prepare(const Rows& rows,
                                               const PredictOptions& options) const {
  FARPOINT_RETURN_IF_ERROR(CheckOptions(model(), options));
  const size_t width = RowWidth(schema()), count = rows.size();
  if (!rows.values.empty() && (rows.width != width || rows.values.size() % width != 0)) {
    return Invalid("the model takes rows of ", width, " values, not ", rows.width);
  }
  Predictions out{.rows = count, .options = options, .error = std::vector<std::string>(count)};
  if (!options.false_alarm_rate && model().has_calibration()) {
    out.options.false_alarm_rate = model().calibration().false_alarm_rate();
  }
  const auto size = [count](size_t columns, std::initializer_list<std::vector<double>*> matrices) {
    for (std::vector<double>* matrix : matrices) matrix->assign(count * columns, kMissing);
  };
  size(1,
       {&out.distributional_entropy, &out.ood_score, &out.ood_p_value, &out.is_ood, &out.imputed});
  size(schema().targets_size(),
       {&out.variance_parametric, &out.variance_nonparametric, &out.variance_propagated});
  if (schema().task() == v1::TASK_REGRESSION) {
    size(schema().targets_size(),
         {&out.mean, &out.variance, &out.variance_noise, &out.lower, &out.upper});
  } else {
    size(schema().classes_size(), {&out.probabilities});
    size(1, {&out.predictive_entropy});
    out.predicted_class.assign(count, -1);
  }
  if (options.detail) out.detail_names = DetailNames(model());
  size(out.detail_names.size(), {&out.detail});
  out.blamed = std::min(options.explain, schema().features_size());
  out.ood_features.assign(count * out.blamed, -1);
  return out;
}

void Predictor::Fill(const Rows& rows, size_t begin, size_t end, Predictions& predictions) const {
  ScratchLoan scratch;
  const simd::FlushDenormals flush;
  const size_t tile = parts_->network.tile_rows();
  for (size_t first = begin; first < end; first += tile) {
    parts_->FillTile(rows, first, std::min(tile, end - first), predictions, *scratch);
  }
}

absl::StatusOr<Predictions> Predictor::Predict(const Rows& rows, const PredictOptions& options,
                                               ThreadPool* pool) const {
  FARPOINT_ASSIGN_OR_RETURN(Predictions predictions, Prepare(rows, options));
  const size_t share = 4 * parts_->network.tile_rows(), count = rows.size();
  if (pool == nullptr) {
    Fill(rows, 0, count, predictions);
  } else {
    pool->Run((count + share - 1) / share, [&](size_t i) {
      Fill(rows, i * share, std::min((i + 1) * share, count), predictions);
    });
  }
  return predictions;
}

}  // namespace farpoint
