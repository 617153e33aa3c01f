#include "farpoint/predictor.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "data/table/clock.h"
#include "farpoint/model_file.h"
#include "model/calibration/intervals.h"
#include "model/calibration/label_sets.h"
#include "model/calibration/quantiles.h"
#include "model/explain/similar.h"
#include "model/explain/why.h"
#include "model/flag/detector.h"
#include "model/likelihood/likelihood.h"
#include "model/memory/exact_gp.h"
#include "model/memory/residual_gp.h"
#include "model/outputs/decisions.h"
#include "model/outputs/outputs.h"
#include "model/predict/detail.h"
#include "model/predict/extrapolation.h"
#include "model/predict/gaps.h"
#include "model/store/shapes.h"
#include "model/store/summary.h"

namespace farpoint {
namespace {

// The working memory of one call, for any model.
struct Scratch {
  simd::Buffer<double> inputs, likelihood;
  std::vector<Encoder::Outcome> outcomes;
  std::vector<double> nonparametric;
  FastNetwork::Scratch network;
  Latents latents;
  LocalGp memory;
  Opinions opinions;
  Matrix kernel;
  Detector::Scratch detector;
  RelevanceScratch relevance;
  Shapley::Scratch shapley;
  SimilarRows::Scratch similar;
};

constexpr size_t kTileRows = 24;  // Without a network.
constexpr const char* kOverflow = "the model's numbers overflow on this row";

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

// What follows from a row's prediction and its flag.
void Decide(const Tile& tile, Predictions& out) {
  for (size_t at = tile.first; at < tile.first + tile.count; ++at) {
    if (!out.error[at].empty()) continue;
    WriteQuantiles(at, out);
    WriteLabelSet(at, out);
    WriteDecision(at, out);
  }
}

}  // namespace

struct Predictor::Parts {
  explicit Parts(v1::Model stored)
      : shared_model(std::make_shared<const v1::Model>(std::move(stored))),
        model(*shared_model),
        summary(Summarize(model)),
        class_counts(ClassCounts(model)),
        encoder(model.schema(), model.scaling()),
        likelihood(LikelihoodOf(model.schema())),
        clock(model.schema()),
        exposure(ExposureColumn(model.schema())) {}

  size_t tile_rows() const { return network ? network->tile_rows() : kTileRows; }
  double Exposure(std::span<const double> row) const { return exposure < 0 ? 1 : row[exposure]; }

  // The steps that answer a tile of rows. A row's error is only noted until the last.
  Tile Encode(const Rows& rows, size_t first, size_t count, Predictions& out,
              Scratch& scratch) const;
  void Predict(Tile& tile, Predictions& out, Scratch& scratch) const;
  void Explain(const Tile& tile, Predictions& out, Scratch& scratch) const;
  void Flag(const Tile& tile, Predictions& out, Scratch& scratch) const;

  const std::shared_ptr<const v1::Model> shared_model;  // Answers keep it, for their densities.
  const v1::Model& model;
  const v1::ModelSummary summary;
  const std::vector<size_t> class_counts;
  const Encoder encoder;
  const Likelihood& likelihood;
  const Clock clock;
  const int exposure;
  std::optional<FastNetwork> network;  // A guard has none.
  std::optional<ResidualGp> memory;
  std::optional<ExactGps> exact_gps;
  std::unique_ptr<const Detector> detector;
  std::optional<Shapley> shapley;
  // Made by the first request that asks for it.
  mutable std::optional<SimilarRows> similar;
  mutable std::once_flag similar_made;
};

Tile Predictor::Parts::Encode(const Rows& rows, size_t first, size_t count, Predictions& out,
                              Scratch& scratch) const {
  const simd::View<double> inputs = scratch.inputs.Shape(count, encoder.inputs());
  scratch.outcomes.resize(count);
  for (size_t i = 0, at = first; i < count; ++i, ++at) {
    const Encoder::Outcome outcome = scratch.outcomes[i] =
        encoder.Encode(rows[at], RowOf(inputs, i));
    out.imputed[at] = outcome.imputed;
    if (const auto unread = rows.errors.find(at); unread != rows.errors.end()) {
      out.error[at] = unread->second.empty() ? "the row could not be read" : unread->second;
    } else if (outcome.faulty >= 0) {
      out.error[at] = encoder.Fault(rows[at], outcome.faulty);
    } else if (outcome.forbidden_gap >= 0 && !out.options.allow_missing) {
      out.error[at] = encoder.Fault(rows[at], outcome.forbidden_gap);
    }
  }
  return {rows, first, count, inputs, scratch.outcomes};
}

void Predictor::Parts::Predict(Tile& tile, Predictions& out, Scratch& scratch) const {
  const std::span<const FastMoments> moments = network->Forward(tile.inputs, scratch.network);
  Latents& f = scratch.latents;
  f.Reset(tile.inputs, OutputCount(model.schema()));
  scratch.nonparametric.resize(tile.count);
  tile.nonparametric = scratch.nonparametric;
  if (exact_gps) exact_gps->Predict(tile.inputs, scratch.opinions, scratch.kernel);
  for (size_t i = 0, at = tile.first; i < tile.count; ++i, ++at) {
    if (!out.error[at].empty()) continue;
    likelihood.Summarise(moments.back(), i, i, f, scratch.likelihood);
    scratch.nonparametric[i] = f.moments[i * f.outputs].nonparametric;
    f.exposures[i] = Exposure(tile.rows[at]);
    if (memory) memory->Correct(f, i, scratch.memory);
    if (exact_gps) Blend(model.exact_gps(), scratch.opinions, i, f);
    if (tile.outcomes[i].imputed > 0) {
      AddGapVariances(*network, encoder, model, tile.rows[at], i, f, scratch.relevance);
    }
    Forecast(model, clock.Time(tile.rows[at]), i, f);
    AddFarVariances(model, i, f);
    if (!likelihood.Predict(model, f, i, at, out) || !WriteIntervals(at, out)) {
      out.error[at] = kOverflow;
    }
    if (out.options.detail) {
      const std::span<double> relevance = WriteMomentDetail(model, moments, i, tile.count, at, out);
      LocalRelevance(*network, encoder, RowOf(tile.inputs, i), relevance, scratch.relevance);
    }
  }
}

void Predictor::Parts::Explain(const Tile& tile, Predictions& out, Scratch& scratch) const {
  for (size_t i = 0, at = tile.first; i < tile.count; ++i, ++at) {
    if (!out.error[at].empty()) continue;
    if (out.reasons > 0)
      shapley->Write(RowOf(tile.inputs, i), Exposure(tile.rows[at]), at, out, scratch.shapley);
    if (out.options.similar == 0) continue;
    std::call_once(similar_made, [&] { similar.emplace(model, encoder); });
    similar->Write(RowOf(tile.inputs, i), at, out, scratch.similar);
  }
}

void Predictor::Parts::Flag(const Tile& tile, Predictions& out, Scratch& scratch) const {
  detector->Flag(tile, out, scratch.detector);
  for (size_t at = tile.first; at < tile.first + tile.count; ++at) {
    if (out.error[at].empty() && !std::isfinite(out.ood_score[at])) out.error[at] = kOverflow;
    if (!out.error[at].empty()) out.Fail(at, out.error[at]);
  }
}

absl::StatusOr<std::shared_ptr<const Predictor>> Predictor::Create(v1::Model model) {
  FARPOINT_RETURN_IF_ERROR(ValidateModel(model));
  const simd::FlushDenormals flush;
  auto parts = std::make_unique<Parts>(std::move(model));
  if (!parts->model.stages().empty()) {
    FARPOINT_ASSIGN_OR_RETURN(parts->network, FastNetwork::Create(parts->model));
    parts->shapley.emplace(parts->model, parts->encoder, *parts->network);
  }
  if (parts->model.has_memory()) parts->memory.emplace(parts->model.memory());
  if (parts->model.has_exact_gps()) parts->exact_gps.emplace(parts->model.exact_gps());
  FARPOINT_ASSIGN_OR_RETURN(parts->detector, Detector::Create(parts->model));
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
  if (!(options.interval_level > 0 && options.interval_level < 1)) {
    return Invalid("an interval level lies between 0 and 1, and ", options.interval_level,
                   " does not");
  }
  FARPOINT_RETURN_IF_ERROR(parts_->detector->Check(options));
  FARPOINT_RETURN_IF_ERROR(Shapley::Check(model(), options.why));
  FARPOINT_RETURN_IF_ERROR(SimilarRows::Check(model(), options.similar));
  FARPOINT_RETURN_IF_ERROR(CheckQuantiles(schema(), options));
  FARPOINT_RETURN_IF_ERROR(CheckLabelSets(model(), options));
  const size_t width = RowWidth(schema()), count = rows.size();
  if (!rows.values.empty() && (rows.width != width || rows.values.size() % width != 0)) {
    return Invalid("the model takes rows of ", width, " values, not ", rows.width);
  }
  Predictions out{.rows = count, .options = options};
  if (!options.false_alarm_rate && model().has_calibration()) {
    out.options.false_alarm_rate = model().calibration().false_alarm_rate();
  }
  out.model = parts_->shared_model;
  if (options.detail) out.detail_names = DetailNames(model());
  out.blamed = std::min(options.explain, schema().features_size());
  out.reasons = std::min(options.why, schema().features_size());
  FARPOINT_RETURN_IF_ERROR(PrepareDecisions(schema(), parts_->class_counts, out));
  SizeOutputs(schema(), out);
  return out;
}

void Predictor::Fill(const Rows& rows, size_t begin, size_t end, Predictions& predictions) const {
  ScratchLoan scratch;
  const simd::FlushDenormals flush;
  const size_t step = parts_->tile_rows();
  for (size_t first = begin; first < end; first += step) {
    Tile tile = parts_->Encode(rows, first, std::min(step, end - first), predictions, *scratch);
    if (parts_->network) parts_->Predict(tile, predictions, *scratch);
    parts_->Explain(tile, predictions, *scratch);
    parts_->Flag(tile, predictions, *scratch);
    Decide(tile, predictions);
  }
}

absl::StatusOr<Predictions> Predictor::Predict(const Rows& rows, const PredictOptions& options,
                                               ThreadPool* pool) const {
  FARPOINT_ASSIGN_OR_RETURN(Predictions predictions, Prepare(rows, options));
  const size_t share = 4 * parts_->tile_rows(), count = rows.size();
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
