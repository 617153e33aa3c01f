// What a user may ask of training.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>

#include "data/table/column_options.h"
#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/store/validate.h"

namespace farpoint {

// By default a memory holds no more rows than this, which bounds the file and the time of an
// answer.
inline constexpr int kDefaultMemoryRows = 50'000;
inline constexpr double kDefaultLearningRate = 0.01;

// What is not set follows from the data. ForEachOption describes each.
struct TrainOptions {
  std::optional<std::string> family;
  std::optional<int> layers, width, inducing, samples, patch, stride;
  std::optional<v1::MeanFunction> mean_function;
  std::optional<v1::Bound> bound;
  std::optional<int64_t> steps;
  std::optional<int> batch, restarts;
  std::optional<double> learning_rate;
  uint64_t seed = 0;
  int threads = 1;
  std::optional<double> holdout;
  std::optional<v1::Split> split;
  std::optional<double> false_alarm_rate;
  std::optional<v1::OodScoreKind> ood_score;
  bool plain = false;
  bool keep_wild = false;
  std::optional<v1::Transform> transform;
  std::optional<int> memory;
  std::optional<int64_t> max_rows;
  bool trust_labels = false;
  std::optional<std::string> costs;  // See ParseCosts.
  std::optional<double> review_cost;
  std::string time;
  ColumnOptions columns;

  // What can be checked without the data.
  absl::Status Validate() const;
};

struct OptionInfo {
  const char* name;   // In snake case.
  const char* value;  // What the help shows after it. An enum shows its choices.
  const char* group;
  const char* help;
  double least = -std::numeric_limits<double>::infinity(),
         most = std::numeric_limits<double>::infinity();
};

// Calls visit(info, field) for every option. The command's flags and help, Python's keywords, the
// checks of ranges and a checkpoint's identity all follow from this list.
template <typename Options, typename Visit>
void ForEachOption(Options& o, const Visit& visit) {
  const char* group = "Options";
  const auto add = [&](const char* name, const char* value, auto& field, const char* help,
                       auto... range) {
    visit(OptionInfo{name, value, group, help, static_cast<double>(range)...}, field);
  };
  auto& c = o.columns;
  add("target", "A,B", c.targets, "The column or columns to predict; without it, a guard");
  add("ignore", "A,B", c.ignore, "Columns that are no inputs");
  add("costs", "CLASS=X,...", o.costs, "What it costs to miss a row of a class; others cost 1");
  add("review_cost", "X", o.review_cost, "What a person's look at a row costs");

  group = "Columns";
  add("task", "", c.task, "Default: classification if the target is text or has two values");
  add("features", "A,B", c.features, "The inputs (default: all but identifiers and free text)");
  add("categorical", "A,B", c.categorical, "Columns whose numbers are categories");
  add("allow_missing", "A,B", c.allow_missing, "Columns that may have gaps later on");
  add("na_values", "A,B", c.na_values, "More spellings of a gap");
  add("not_na", "A,B", c.not_na, "Spellings of a gap, such as NA, that are values here");
  add("weight", "COLUMN", c.weight, "How many rows each stands for");
  add("exposure", "COLUMN", c.exposure,
      "The target is in proportion to it, as claims are to years");
  add("embedding", "", c.embedding, "The numeric columns are one vector");

  group = "Model";
  add("family", "NAME", o.family,
      "ddgp (default), dvmgp, dgp, mgp, svgp; for images distdcgp (default), dcgp");
  add("layers", "N", o.layers, "GP layers in all (default: 2)");
  add("width", "N", o.width, "Outputs, latent dimensions or channels of a hidden layer", 1,
      kMaxWidth);
  add("inducing", "N", o.inducing, "Inducing points of a layer: more fit finer detail", 1,
      kMaxInducing);
  add("samples", "N", o.samples, "Noise paths that a prediction averages (default: 3 to 16)", 1,
      kMaxSamples);
  add("mean_function", "", o.mean_function, "Of hidden layers (default: pca)");
  add("bound", "", o.bound, "For dvmgp and mgp (default: by size)");
  add("transform", "", o.transform, "Of a numeric target (default: auto)");
  add("memory", "ROWS", o.memory, "The most rows that correct predictions locally; 0 for none", 0,
      kMaxMemoryRows);
  add("plain", "", o.plain, "The papers' model and preprocessing, without additions");
  add("patch", "N", o.patch, "Side of an image patch (default: 5)", 1, kMaxImageSide);
  add("stride", "N", o.stride, "Of the first layer's patches (default: 2)", 1, kMaxImageSide);

  group = "Training";
  add("steps", "N", o.steps, "One run of this many steps (default: until held-out fit stalls)", 1,
      100'000'000);
  add("max_rows", "N", o.max_rows, "Take a fair sample of a table that has more rows", 10,
      1'000'000'000);
  add("batch", "N", o.batch, "Rows of a step (default: 256, or 32 images)", 1, 16'384);
  add("learning_rate", "X", o.learning_rate, "Adam's step size (default: 0.01)");
  add("restarts", "N", o.restarts, "Further starting points; the best one is kept", 0, 99);
  add("keep_wild", "", o.keep_wild, "Keep training rows that hold a wild value (an outlier)");
  add("trust_labels", "", o.trust_labels,
      "Take labels as they are, however absurd they seem to the model");
  add("seed", "N", o.seed, "With the same threads, the same seed gives the same model");
  add("threads", "N", o.threads, "Threads to use (default: one for each core)", 1, 1024);

  group = "The flag";
  add("false_alarm_rate", "X", o.false_alarm_rate,
      "The share of ordinary rows to flag (default: 0.01)");
  add("holdout", "FRACTION", o.holdout, "Rows that choose the checkpoint and calibrate");
  add("split", "", o.split,
      "Hold out later rows or groups if the table has any (auto, the default)");
  add("time", "COLUMN", o.time, "The timestamp or number that orders the rows of a series");
  add("group", "COLUMN", c.group, "Keep rows that agree in this column on one side");
  add("ood_score", "", o.ood_score, "Default: combined");
}

// The type of an option's values, whether or not it may be absent.
template <typename T>
using OptionValue = typename decltype(std::optional(std::declval<T>()))::value_type;

// The value of each option that was given, by its name.
std::map<std::string, std::string> ChosenOptions(const TrainOptions& options);

}  // namespace farpoint
