// Files, threads, and the memory that parsing takes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

#include "base/cpu_quota.h"
#include "base/files.h"
#include "farpoint/model_file.h"
#include "farpoint/thread_pool.h"
#include "model/store/envelope.h"
#include "model/store/footprint.h"

namespace farpoint {
namespace {

namespace fs = std::filesystem;

class FolderTest : public ::testing::Test {
 protected:
  FolderTest() : folder_(::testing::TempDir() + "farpoint-XXXXXX") {
    folder_ = mkdtemp(folder_.data());
  }
  ~FolderTest() override { fs::remove_all(folder_); }

  std::string Write(const std::string& name, const std::string& text) const {
    const fs::path path = fs::path(folder_) / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path;
  }

  std::string folder_;
};

TEST_F(FolderTest, AReplacedFileKeepsItsPermissionsAndItsLinks) {
  const std::string file = Write("versions/7", "old"), link = folder_ + "/current";
  fs::create_symlink("versions/7", link);
  for (const auto mode : {fs::perms{0600}, fs::perms{0664}}) {
    fs::permissions(file, mode);
    for (const std::string& path : {file, link}) {
      ASSERT_TRUE(WriteFileAtomically(path, path).ok());
      EXPECT_EQ(ReadFile(file, 4096).value(), path);
      EXPECT_EQ(fs::status(file).permissions(), mode);
      EXPECT_TRUE(fs::is_symlink(link));
    }
  }
}

TEST_F(FolderTest, ALinkToNothingIsWrittenThroughIfItCanBe) {
  fs::create_symlink("new", folder_ + "/ahead");
  EXPECT_FALSE(CheckWritable(folder_ + "/ahead", {folder_ + "/new"}).ok());
  ASSERT_TRUE(WriteFileAtomically(folder_ + "/ahead", "text").ok());
  EXPECT_EQ(ReadFile(folder_ + "/new", 4).value(), "text");
  fs::create_symlink("absent/new", folder_ + "/lost");
  fs::create_symlink("loop", folder_ + "/loop");
  EXPECT_FALSE(CheckWritable(folder_ + "/lost").ok());
  EXPECT_FALSE(CheckWritable(folder_ + "/loop").ok());
}

TEST_F(FolderTest, TheCpuQuotaIsTheLeastOfAGroupAndThoseAboveIt) {
  const std::string second = Write("second", "0::/pods/pod\n");
  Write("pods/pod/cpu.max", "max 100000\n");
  EXPECT_EQ(CpuQuota(second, folder_), std::nullopt);
  Write("pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(CpuQuota(second, folder_), 3);
  Write("pods/pod/cpu.max", "50000 100000\n");
  EXPECT_EQ(CpuQuota(second, folder_), 1);

  // In version 1, a container sees its own group at the top, whatever its path.
  const std::string first = Write("first", "5:cpuset:/pods\n4:cpu,cpuacct:/docker/abc\n");
  Write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  Write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(CpuQuota(first, folder_), std::nullopt);
  Write("cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(CpuQuota(first, folder_), 2);
}

TEST(ThreadPoolTest, AThrowReachesTheCallerAndThePoolGoesOn) {
  for (const int threads : {1, 4}) {
    ThreadPool pool(threads);
    const auto fail = [](size_t i) {
      if (i >= 7) throw std::length_error("too long");
    };
    EXPECT_THROW(pool.Run(1000, fail), std::length_error);
    std::atomic<size_t> sum = 0;
    pool.Run(100, [&](size_t i) { sum += i; });
    EXPECT_EQ(sum, 4950);
  }
}

v1::Model WithCategories(int features, int categories) {
  v1::Model model;
  for (int i = 0; i < features; ++i) {
    v1::Feature& feature = *model.mutable_schema()->add_features();
    for (int j = 0; j < categories; ++j) feature.add_categories(std::to_string(j));
  }
  return model;
}

TEST(FootprintTest, ItIsAboveWhatProtobufCountsAndNotFarAbove) {
  v1::Model numbers;
  numbers.mutable_calibration()->mutable_ood_scores()->Resize(5000, 1);
  for (const v1::Model& model : {WithCategories(5000, 0), WithCategories(3, 5000), numbers}) {
    const std::string bytes = model.SerializeAsString();
    v1::Model parsed;
    ASSERT_TRUE(parsed.ParseFromString(bytes));
    EXPECT_GE(ParsedFootprint(model, bytes), parsed.SpaceUsedLong());
    EXPECT_LE(ParsedFootprint(model, bytes), 3 * parsed.SpaceUsedLong());
  }
}

TEST(FootprintTest, AFileOfEmptyMessagesIsRefusedButOneOfManyCategoriesIsNot) {
  v1::Model model;
  EXPECT_THAT(Unseal("model", Seal("model", WithCategories(600'000, 0)), model).status().ToString(),
              ::testing::HasSubstr("far more parts"));
  EXPECT_EQ(model.schema().features_size(), 0);
  for (const v1::Model& sound : {WithCategories(10, 100'000), WithCategories(4096, 100)}) {
    EXPECT_TRUE(Unseal("model", Seal("model", sound), model).ok());
  }
}

}  // namespace
}  // namespace farpoint
