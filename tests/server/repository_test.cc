#include "server/repository/repository.h"

#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "absl/strings/str_split.h"
#include "server/monitoring/flagged_sample.h"
#include "tests/server/support.h"

namespace farpoint::server {
namespace {

class RepositoryTest : public ::testing::Test {
 protected:
  // The version that answers for `name` after one more look at the folder, or -1.
  int64_t Default(const std::string& name = "m") {
    if (!repository_) repository_ = Repository::Open(folder_.path(), kMaxModelBytes).value();
    repository_->Poll();
    const absl::StatusOr<ModelHandle> model = Find(name, std::nullopt);
    return model.ok() ? (*model)->version : -1;
  }
  absl::StatusOr<ModelHandle> Find(const std::string& name, std::optional<int64_t> version) const {
    return repository_->catalog()->Find(name, version);
  }
  std::string Metrics() const { return Exposition(repository_->catalog()->metrics); }

  const std::string whole_ = SerializeModel(Regressor());
  const std::string half_ = whole_.substr(0, whole_.size() / 2);
  Folder folder_;
  std::unique_ptr<Repository> repository_;
};

TEST_F(RepositoryTest, TheHighestVersionAnswersAndOthersCanBePinned) {
  for (const char* name : {"m/2/model.farpoint", "m/10/model.farpoint", "m/latest/model.farpoint",
                           "plain.farpoint", ".hidden.farpoint", "notes.txt"}) {
    folder_.Write(name, whole_);
  }
  EXPECT_EQ(Default(), 10);
  EXPECT_EQ(Default("plain"), 1);
  EXPECT_EQ(Find("m", 2).value()->version, 2);
  EXPECT_THAT(Find("m", 3).status(), Fails(Code::kNotFound, "no version 3; it has 2, 10"));
  EXPECT_THAT(Find("x", 1).status(), Fails(Code::kNotFound, R"(server has "m" and "plain")"));
}

TEST_F(RepositoryTest, DefaultVersionStagesAndRollsBack) {
  folder_.Write("m/1/model.farpoint", whole_);
  folder_.Write("m/default_version", "1\r\n");
  folder_.Write("m/2/model.farpoint", whole_);
  EXPECT_EQ(Default(), 1);
  folder_.Write("m/default_version", "2");
  EXPECT_EQ(Default(), 2);
  folder_.Write("m/default_version", "1");
  EXPECT_EQ(Default(), 1);
  folder_.Remove("m/default_version");
  EXPECT_EQ(Default(), 2);
}

TEST_F(RepositoryTest, AWrongDefaultVersionNeverPromotesAStagedModel) {
  for (const std::string version : {"1", "2", "9"}) {
    folder_.Write("m/" + version + "/model.farpoint", whole_);
  }
  for (const char* text : {"5", "", "v9"}) {
    folder_.Write("m/default_version", text);
    EXPECT_EQ(Default(), 2) << text;
    EXPECT_THAT(Metrics(), HasSubstr(R"(model_load_failing{model="m",version=""} 1)"));
  }
  folder_.Write("m/default_version", "9");
  EXPECT_EQ(Default(), 9);
  EXPECT_THAT(Metrics(), Not(HasSubstr(R"(version="")")));
}

TEST_F(RepositoryTest, AHalfCopiedFileIsCountedOnceAndLoadsWhenWhole) {
  folder_.Write("m/1/model.farpoint", whole_);
  folder_.Write("m/2/model.farpoint", half_);
  EXPECT_EQ(Default(), 1);
  EXPECT_EQ(Default(), 1);
  EXPECT_THAT(Metrics(), HasSubstr(R"(loads_total{model="m",version="2",result="failure"} 1)"));
  folder_.Write("m/2/model.farpoint", whole_);
  EXPECT_EQ(Default(), 2);
  EXPECT_THAT(Metrics(), HasSubstr(R"(model_load_failing{model="m",version="2"} 0)"));
}

TEST_F(RepositoryTest, OnlyASoundFileReplacesAModel) {
  const auto checksum = [&] {
    EXPECT_EQ(Default(), 1);
    return Find("m", 1).value()->predictor->summary().checksum();
  };
  folder_.Write("m.farpoint", whole_);
  EXPECT_EQ(checksum(), Checksum(Regressor()));
  folder_.Write("m.farpoint", half_);
  EXPECT_EQ(checksum(), Checksum(Regressor()));
  folder_.Write("m.farpoint", Shifted(1));
  EXPECT_EQ(checksum(), Checksum(Shifted(1)));
}

TEST_F(RepositoryTest, TheLastGoodVersionStaysUntilItsReplacementLoads) {
  folder_.Write("m/1/model.farpoint", whole_);
  EXPECT_EQ(Default(), 1);
  folder_.Write("m/2/model.farpoint", half_);
  folder_.Remove("m/1");
  EXPECT_EQ(Default(), 1);
  folder_.Write("m/2/model.farpoint", whole_);
  EXPECT_EQ(Default(), 2);
  EXPECT_FALSE(Find("m", 1).ok());
}

TEST_F(RepositoryTest, AnUnloadedVersionLeavesTheMetricsAndIsFreedWithItsLastHandle) {
  folder_.Write("m/1/model.farpoint", whole_);
  EXPECT_EQ(Default(), 1);
  ModelHandle handle = Find("m", 1).value();
  const std::weak_ptr<const Predictor> predictor = handle->predictor;
  folder_.Remove("m");
  EXPECT_EQ(Default(), -1);
  EXPECT_EQ(Metrics(), "");
  EXPECT_TRUE(handle->predictor->Predict(handle->decoder.Blank(1)).ok());
  handle.reset();
  EXPECT_TRUE(predictor.expired());
}

TEST_F(RepositoryTest, ModelsStayWhileTheDirectoryIsAway) {
  folder_.Write("m.farpoint", whole_);
  EXPECT_EQ(Default(), 1);
  folder_.Remove("");
  EXPECT_EQ(Default(), 1);
}

// Links stand in for permissions, which do not stop root.
TEST_F(RepositoryTest, WhatCannotBeReadIsNotTakenForRemoved) {
  const auto make_loop = [&](const std::string& name) {
    folder_.Remove(name);
    std::filesystem::create_symlink(folder_.path() + "/" + name, folder_.path() + "/" + name);
  };
  for (const std::string version : {"1", "2", "3"}) {
    folder_.Write("m/" + version + "/model.farpoint", whole_);
  }
  folder_.Write("m/default_version", "2");
  EXPECT_EQ(Default(), 2);
  folder_.Remove("m/default_version");
  std::filesystem::create_symlink("absent", folder_.path() + "/m/default_version");
  make_loop("m/2");
  EXPECT_EQ(Default(), 2);
  EXPECT_THAT(Metrics(), HasSubstr(R"(model_load_failing{model="m",version=""} 1)"));
  EXPECT_THAT(Metrics(), HasSubstr(R"(model_load_failing{model="m",version="2"} 1)"));
  make_loop("m");
  EXPECT_EQ(Default(), 2);
}

TEST_F(RepositoryTest, FlaggedRowsKeepNoVersionAlive) {
  Query query{.model =
                  std::make_shared<ServedModel>("m", 1, Predictor::Create(Regressor()).value())};
  const Predictor& predictor = *query.model->predictor;
  query.rows = {query.model->decoder.width(), std::vector(query.model->decoder.width(), 1e3)};
  const Predictions answers = predictor.Predict(query.rows, {}).value();
  ASSERT_EQ(answers.is_ood[0], 1);
  const auto sample = FlaggedSample::Start("", 0).value();
  sample->Observe(query, answers);
  EXPECT_EQ(query.model.use_count(), 1);
}

TEST_F(RepositoryTest, ABrokenLinkToAFolderUnloadsNothing) {
  const Folder store;
  store.Write("two/model.farpoint", whole_);
  store.Write("n/1/model.farpoint", whole_);
  folder_.Write("m/1/model.farpoint", whole_);
  std::filesystem::create_symlink(store.path() + "/two", folder_.path() + "/m/2");
  std::filesystem::create_symlink(store.path() + "/n", folder_.path() + "/n");
  EXPECT_EQ(Default(), 2);
  store.Remove("");
  EXPECT_EQ(Default(), 2);
  EXPECT_EQ(Default("n"), 1);
  folder_.Remove("m/2");
  folder_.Remove("n");
  EXPECT_EQ(Default(), 1);
  EXPECT_EQ(Default("n"), -1);
}

TEST_F(RepositoryTest, AVersionWithAnotherTaskIsPromotedOnlyByName) {
  folder_.Write("m/1/model.farpoint", Classifier());
  EXPECT_EQ(Default(), 1);
  folder_.Write("m/2/model.farpoint", whole_);
  EXPECT_EQ(Default(), 1);
  EXPECT_TRUE(Find("m", 2).ok());
  EXPECT_THAT(Metrics(), HasSubstr(R"(loads_total{model="m",version="",result="failure"} 1)"));
  repository_.reset();
  EXPECT_EQ(Default(), 1);
  folder_.Write("m/default_version", "2");
  EXPECT_EQ(Default(), 2);
  folder_.Remove("m/default_version");
  folder_.Write("m/3/model.farpoint", whole_);
  EXPECT_EQ(Default(), 3);
  EXPECT_THAT(Metrics(), Not(HasSubstr(R"(version="")")));
}

TEST_F(RepositoryTest, AModelInTheWrongPlaceIsWarnedOfOnce) {
  const std::vector<std::string> strays = {"m/v2", "m/2.farpoint", "valve/model.farpoint",
                                           "m.farpoint"};
  for (const std::string& name : strays) {
    folder_.Write(name.ends_with("farpoint") ? name : name + "/model.farpoint", whole_);
  }
  folder_.Write("m/1/model.farpoint", whole_);
  folder_.Write("m/notes.txt", "");
  std::ostringstream log;
  const auto usual = spdlog::default_logger();
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "test", std::make_shared<spdlog::sinks::ostream_sink_st>(log)));
  EXPECT_EQ(Default() + Default(), 2);
  spdlog::set_default_logger(usual);
  const std::vector<std::string> parts = absl::StrSplit(log.str(), " is not served");
  EXPECT_EQ(parts.size(), strays.size() + 1);
  for (const std::string& name : strays) EXPECT_THAT(log.str(), HasSubstr("/" + name + " is not"));
}

TEST_F(RepositoryTest, APlainFileMustBeSoundAndWithinTheLimit) {
  EXPECT_THAT(Repository::Open(folder_.path() + "/absent", 1).status(),
              Fails(Code::kNotFound, "absent"));
  EXPECT_FALSE(Repository::Open(folder_.Write("half.farpoint", half_), kMaxModelBytes).ok());
  const std::string path = folder_.Write("whole.farpoint", whole_);
  EXPECT_THAT(Repository::Open(path, 100).status(), Fails(Code::kResourceExhausted, "100 bytes"));
  EXPECT_TRUE(Repository::Open(path, kMaxModelBytes).value()->catalog()->Find("whole", 1).ok());
}

}  // namespace
}  // namespace farpoint::server
