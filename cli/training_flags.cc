#include "cli/training_flags.h"

#include "cli/common_flags.h"

namespace farpoint::cli {

void TrainingFlags::Declare(CLI::App& app) {
  const char* group = "Options";
  const auto add = [&](const char* flag, auto& value, const char* type, const char* about) {
    return app.add_option(flag, value, about)->type_name(type)->group(group);
  };
  const auto add_list = [&](const char* flag, std::vector<std::string>& list, const char* about) {
    return add(flag, list, "A,B", about)->delimiter(',')->allow_extra_args(false);
  };
  DeclareDataArgument(app, data,
                      "CSV, JSON Lines, Parquet or .npy tables, an IDX file, or folders of images");
  add_list("--target", columns.targets, "The column or columns to predict; without it, a guard");
  add_list("--ignore", columns.ignore, "Columns that are no inputs");

  group = "Columns";
  app.add_option_function<std::string>(
         "--task",
         [this](const std::string& task) {
           columns.task = task == "regression" ? v1::TASK_REGRESSION : v1::TASK_CLASSIFICATION;
         },
         "Default: classification if the target is text or has two values")
      ->check(CLI::IsMember({"regression", "classification"}).description(""))
      ->type_name("regression|classification")
      ->group(group);
  add_list("--features", columns.features,
           "The inputs (default: all but identifiers and free text)");
  add_list("--categorical", columns.categorical, "Columns whose numbers are categories");
  add_list("--allow-missing", columns.allow_missing, "Columns that may have gaps later on");
  add_list("--na-values", columns.na_values, "More spellings of a gap");
  add_list("--not-na", columns.not_na, "Spellings of a gap, such as NA, that are values here");
  add("--labels", labels, "FILE", "The targets of a .npy file's rows, or of an IDX file's images");
  app.add_flag("--embedding", columns.embedding, "The numeric columns are one vector")
      ->group(group);

  group = "Model";
  add("--layers", options.layers, "N", "GP layers in all (default: 2)");
  add("--width", options.width, "N", "Outputs, latent dimensions or channels of a hidden layer");
  add("--inducing", options.inducing, "N", "Inducing points of a layer: more fit finer detail");
  add("--samples", options.samples, "N",
      "Noise paths that a prediction averages (default: about 8)");
  add("--mean-function", options.mean_function, "pca|zero", "Of hidden layers (default: pca)");
  add("--bound", options.bound, "collapsed|minibatch", "For dvmgp and mgp (default: by size)");
  add("--transform", options.transform, "auto|none|log", "Of a numeric target (default: auto)");
  add("--memory", options.memory, "ROWS",
      "The most rows that correct predictions locally; 0 for none");
  app.add_flag("--plain", options.plain, "The papers' model and preprocessing, without additions")
      ->group(group);
  add("--patch", options.patch, "N", "Side of an image patch (default: 5)");
  add("--stride", options.stride, "N", "Of the first layer's patches (default: 2)");

  group = "Training";
  add("--steps", options.steps, "N", "Take this many steps (default: until held-out fit stalls)");
  add("--max-rows", max_rows, "N", "Take a fair sample of a table that has more rows");
  add("--batch", options.batch, "N", "Rows of a step (default: 256, or 32 images)");
  add("--learning-rate", options.learning_rate, "X", "Adam's step size (default: 0.01)");
  add("--restarts", options.restarts, "N", "Further starting points; the best one is kept");
  app.add_flag("--keep-wild", options.keep_wild, "Keep training rows that hold a wild value")
      ->group(group);
  add("--seed", options.seed, "N", "With the same threads, the same seed gives the same model");

  group = "The flag";
  add("--holdout", options.holdout, "FRACTION", "Rows that choose the checkpoint and calibrate");
  add("--split", options.split, "random|last", "Which rows to hold out; last suits time series");
  add("--group", columns.group, "COLUMN", "Keep rows that agree in this column on one side");
  add("--ood-score", options.ood_score, "combined|entropy|support", "Default: combined");
  DeclareDecimalFlag(app, columns.decimal);
  DeclareDateOrderFlag(app, columns.date_order);
  DeclareThreadsFlag(app, options.threads);
}

std::vector<std::string> TrainingFlags::DataFiles() const {
  std::vector<std::string> files = data;
  files.push_back(labels);
  return files;
}

}  // namespace farpoint::cli
