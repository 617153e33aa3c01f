#include "server/repository/repository.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <new>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/files.h"
#include "data/table/text.h"
#include "farpoint/model_file.h"
#include "server/repository/model_directory.h"

namespace farpoint::server {
namespace {

constexpr size_t kMaxDefaultVersionBytes = 256;

absl::StatusOr<int64_t> ReadDefaultVersion(const std::string& path) {
  FARPOINT_ASSIGN_OR_RETURN(const std::string text, ReadValue(path, kMaxDefaultVersionBytes));
  if (const std::optional<int64_t> version = ParseVersion(text)) return *version;
  return Invalid(path, " holds ", Quote(text), ", which is not a version number");
}

void Warn(const std::vector<absl::Status>& failures) {
  for (const absl::Status& failure : failures) spdlog::warn(absl::StrCat(failure.message()));
}

// Whether the callers of one can use the other: both have one task, and take tables or images.
bool SameKind(const ServedModel& a, const ServedModel& b) {
  const v1::Schema &first = a.predictor->schema(), &second = b.predictor->schema();
  return first.task() == second.task() && first.has_image() == second.has_image();
}

}  // namespace

absl::StatusOr<ModelHandle> Catalog::Find(const std::string& name,
                                          std::optional<int64_t> version) const {
  const auto model = models.find(name);
  if (model == models.end()) {
    std::vector<std::string> names;
    for (const auto& entry : models) names.push_back(entry.first);
    return absl::NotFoundError(absl::StrCat("there is no model ", Quote(name), "; the server has ",
                                            names.empty() ? "none" : QuoteList(names)));
  }
  const auto& versions = model->second.versions;
  const int64_t wanted = version.value_or(model->second.default_version);
  if (const auto found = versions.find(wanted); found != versions.end()) return found->second;
  const auto number = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.first);
  };
  return absl::NotFoundError(absl::StrCat("model ", Quote(name), " has no version ", wanted,
                                          "; it has ", absl::StrJoin(versions, ", ", number)));
}

// The files of one model, and what came of loading them.
class Repository::WatchedModel {
 public:
  WatchedModel(std::string name, size_t max_bytes)
      : name_(std::move(name)), max_bytes_(max_bytes) {}

  void Update(const ModelPaths& paths, std::vector<absl::Status>& failures) {
    if (std::exchange(scan_, paths.scan) != paths.scan && !scan_.ok()) failures.push_back(scan_);
    if (!scan_.ok()) return;
    WarnOfMisplaced(paths.misplaced);
    for (auto& [number, version] : versions_) version.on_disk = false;
    const std::set<int64_t> awaited = std::exchange(awaited_, {});
    for (const auto& [number, path] : paths.versions) {
      const absl::StatusOr<FileStamp> stamp = StampOf(path);
      if (absl::IsNotFound(stamp.status())) {
        awaited_.insert(number);
        if (!awaited.contains(number)) spdlog::info("{} waits for {}", Label(number), path);
        continue;
      }
      Version& version = versions_.try_emplace(number, name_, number).first->second;
      version.on_disk = true;
      if (std::exchange(version.stamp, stamp) == stamp) continue;
      const absl::Status status = stamp.ok() ? Load(path, number, version.model) : stamp.status();
      version.loads.Record(status.ok());
      if (!status.ok()) failures.push_back(At(Label(number) + " did not load", status));
    }
    DropRemoved(/*replacement_expected=*/!paths.versions.empty());
    ChooseDefault(paths.default_version, failures);
    NoteFeatureOrder();
  }

  void AddTo(Catalog& catalog) const {
    if (default_ != kNone) catalog.metrics.push_back(default_since_);
    if (choice_loads_) catalog.metrics.push_back(choice_loads_->set());
    for (const auto& [number, version] : versions_) {
      catalog.metrics.push_back(version.loads.set());
      if (!version.model) continue;
      catalog.metrics.push_back(version.model->requests.set());
      catalog.metrics.push_back(version.model->answers.set());
      catalog.private_metrics.push_back(version.model->answers.private_set());
      catalog.models[name_].versions[number] = version.model;
      catalog.models[name_].default_version = default_;
      catalog.models[name_].reordered = reordered_;
    }
  }

 private:
  static constexpr int64_t kNone = -1;

  struct Version {
    Version(const std::string& name, int64_t number) : loads(name, std::to_string(number)) {}

    bool on_disk = false;
    absl::StatusOr<FileStamp> stamp;  // Of the file that was tried last.
    ModelHandle model;                // From the last file that loaded; null if none has.
    LoadMetrics loads;
  };

  std::string Label(int64_t number) const {
    return absl::StrCat("model ", Quote(name_), " version ", number);
  }

  void WarnOfMisplaced(const std::vector<std::string>& misplaced) {
    const std::set<std::string> known =
        std::exchange(misplaced_, {misplaced.begin(), misplaced.end()});
    for (const std::string& path : misplaced) {
      if (known.contains(path)) continue;
      spdlog::warn(
          "{} is not served; a model is NAME.farpoint or NAME/VERSION/model.farpoint, where each "
          "VERSION is a number of its own",
          path);
    }
  }

  absl::Status Load(const std::string& path, int64_t number, ModelHandle& served) const try {
    FARPOINT_ASSIGN_OR_RETURN(v1::Model model, LoadModel(path, max_bytes_));
    auto predictor = Predictor::Create(std::move(model));
    if (!predictor.ok()) return At(path, predictor.status());
    const v1::ModelSummary& summary = (*predictor)->summary();
    // A file that was only touched or copied again keeps its counts.
    if (served && served->predictor->summary().checksum() == summary.checksum()) return {};
    served = std::make_shared<ServedModel>(name_, number, *predictor);
    spdlog::info("{} is loaded: {}, checksum {}", Label(number), Quote(summary.family()),
                 summary.checksum());
    return absl::OkStatus();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(path + ": there is not enough memory for it");
  }

  // The default stays loaded after its file has gone, until another version on disk has loaded.
  void DropRemoved(bool replacement_expected) {
    const bool replaced = std::ranges::any_of(
        versions_, [](const auto& entry) { return entry.second.on_disk && entry.second.model; });
    std::erase_if(versions_, [&](const auto& entry) {
      const auto& [number, version] = entry;
      if (version.on_disk || (number == default_ && replacement_expected && !replaced)) {
        return false;
      }
      if (version.model) spdlog::info("{} is unloaded", Label(number));
      return true;
    });
  }

  // The highest version of the default's kind, unless the file at `path` names another. If that
  // cannot be honoured, a staged version must not go live: the default stays, or else falls to an
  // older version.
  void ChooseDefault(const std::string& path, std::vector<absl::Status>& failures) {
    std::vector<int64_t> loaded;
    for (const auto& [number, version] : versions_) {
      if (version.model) loaded.push_back(number);
    }
    if (loaded.empty()) {
      default_ = kNone;
      return;
    }
    int64_t chosen = loaded.back();
    if (const absl::Status file = StampOf(path).status(); !absl::IsNotFound(file)) {
      const absl::StatusOr<int64_t> named = file.ok() ? ReadDefaultVersion(path) : file;
      absl::Status status = named.status();
      if (named.ok() && std::ranges::binary_search(loaded, *named)) {
        chosen = *named;
      } else {
        if (named.ok()) status = Invalid(path, " names version ", *named, ", which is not loaded");
        const auto above = std::ranges::upper_bound(loaded, named.value_or(kNone));
        const int64_t older = above == loaded.begin() ? loaded.front() : *std::prev(above);
        chosen = std::ranges::binary_search(loaded, default_) ? default_ : older;
      }
      NoteChoice(At(Label(chosen) + " answers meanwhile", status), failures);
    } else {
      chosen = HighestOfItsKind(loaded);
      NoteChoice(
          chosen == loaded.back()
              ? absl::OkStatus()
              : Invalid(Label(loaded.back()), " has another task or kind of input than version ",
                        chosen, ", so it is not promoted; if that is meant, write ", loaded.back(),
                        " to default_version"),
          failures);
    }
    if (std::exchange(default_, chosen) == chosen) return;
    default_since_ = DefaultSinceNow(name_, std::to_string(chosen));
    spdlog::info("{} is the default", Label(chosen));
  }

  // The callers of every lower version and former default may still send values in its order.
  void NoteFeatureOrder() {
    std::vector<std::string> names;
    for (const auto& [number, version] : versions_) {
      if (!version.model || number > default_) continue;
      names = FeatureNames(version.model->predictor->schema());
      feature_orders_.insert(names);
    }
    reordered_ = std::ranges::any_of(feature_orders_, [&](const auto& other) {
      return other.size() == names.size() && other != names;
    });
  }

  // At start-up there is no default, and the lowest version stands for it.
  int64_t HighestOfItsKind(const std::vector<int64_t>& loaded) const {
    const ServedModel& kind =
        *versions_.at(std::ranges::binary_search(loaded, default_) ? default_ : loaded[0]).model;
    return *std::find_if(loaded.rbegin(), loaded.rend(), [&](int64_t number) {
      return SameKind(*versions_.at(number).model, kind);
    });
  }

  // A default that is not what the files ask for shows in the metrics as a load with an empty
  // version.
  void NoteChoice(const absl::Status& status, std::vector<absl::Status>& failures) {
    if (std::exchange(choice_status_, status) == status) return;
    if (status.ok()) return choice_loads_.reset();
    choice_loads_.emplace(name_, "").Record(/*success=*/false);
    failures.push_back(status);
  }

  const std::string name_;
  const size_t max_bytes_;
  std::map<int64_t, Version> versions_;
  std::set<int64_t> awaited_;  // Versions with a folder but no file.
  std::set<std::string> misplaced_;
  absl::Status scan_;
  int64_t default_ = kNone;
  MetricSet default_since_;
  std::set<std::vector<std::string>> feature_orders_;
  bool reordered_ = false;
  absl::Status choice_status_;
  std::optional<LoadMetrics> choice_loads_;
};

Repository::Repository(std::string path, bool is_directory, size_t max_model_bytes)
    : path_(std::move(path)),
      is_directory_(is_directory),
      max_model_bytes_(max_model_bytes),
      catalog_(std::make_shared<Catalog>()) {}

Repository::~Repository() = default;

absl::StatusOr<std::unique_ptr<Repository>> Repository::Open(const std::string& path,
                                                             size_t max_model_bytes) {
  std::error_code error;
  const bool is_directory = std::filesystem::is_directory(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read " + path);
  if (!is_directory && !StampOf(path).ok())
    return Invalid(path, " is neither a file nor a directory");

  std::unique_ptr<Repository> repository(new Repository(path, is_directory, max_model_bytes));
  std::vector<absl::Status> failures;
  FARPOINT_RETURN_IF_ERROR(repository->Update(failures));
  if (!is_directory && !failures.empty()) return failures.front();
  Warn(failures);
  if (repository->catalog()->models.empty()) {
    spdlog::warn("{} has no model yet; waiting for NAME.farpoint or NAME/VERSION/model.farpoint",
                 path);
  }
  return repository;
}

std::shared_ptr<const Catalog> Repository::catalog() const {
  const std::lock_guard lock(mutex_);
  return catalog_;
}

void Repository::Poll() {
  std::vector<absl::Status> failures;
  const absl::Status scan = Update(failures);
  if (std::exchange(last_scan_, scan) != scan && !scan.ok()) {
    spdlog::warn(absl::StrCat(scan.message(), "; the loaded models stay"));
  }
  Warn(failures);
  // Freed memory goes back to the system only on request.
  const size_t freed = std::erase_if(retired_, [](const auto& model) { return model.expired(); });
  if (freed > 0 || !failures.empty()) malloc_trim(0);
}

absl::Status Repository::Update(std::vector<absl::Status>& failures) {
  FARPOINT_ASSIGN_OR_RETURN(auto found, is_directory_ ? ScanDirectory(path_) : PlainFile(path_));
  // A model that has gone is updated once more, with no files.
  std::vector<std::string> gone;
  for (const auto& [name, model] : watched_) {
    if (found.try_emplace(name).second) gone.push_back(name);
  }
  for (const auto& [name, paths] : found) {
    std::unique_ptr<WatchedModel>& model = watched_[name];
    if (!model) model = std::make_unique<WatchedModel>(name, max_model_bytes_);
    model->Update(paths, failures);
  }
  for (const std::string& name : gone) watched_.erase(name);
  Publish();
  return absl::OkStatus();
}

void Repository::Publish() {
  auto next = std::make_shared<Catalog>();
  for (const auto& [name, model] : watched_) model->AddTo(*next);
  const std::shared_ptr<const Catalog> previous = catalog();
  for (const auto& [name, model] : previous->models) {
    for (const auto& [number, handle] : model.versions) {
      if (next->Find(name, number).value_or(nullptr) != handle) retired_.push_back(handle);
    }
  }
  const std::lock_guard lock(mutex_);
  catalog_ = std::move(next);
}

}  // namespace farpoint::server
