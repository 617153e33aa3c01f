#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "farpoint/model_file.h"
#include "farpoint/predictor.h"
#include "model/store/envelope.h"
#include "model/store/validate.h"
#include "tests/model/fixtures.h"

namespace farpoint::testing {
namespace {

namespace fs = std::filesystem;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using ::testing::HasSubstr;

v1::Model SmallModel() { return Cases()[2].Trained(12, 2, 1); }

std::string Complaint(const std::string& bytes) {
  return absl::StrCat(ParseModel(bytes).status().message());
}

TEST(ModelFileTest, EveryTruncationAndBitFlipIsRefused) {
  const std::string bytes = SerializeModel(SmallModel());
  ASSERT_TRUE(ParseModel(bytes).ok());
  for (size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_FALSE(ParseModel(bytes.substr(0, i)).ok()) << i;
    for (int bit = 0; bit < 8; bit += i < 40 ? 1 : 7) {
      std::string flipped = bytes;
      flipped[i] = static_cast<char>(flipped[i] ^ (1 << bit));
      ASSERT_FALSE(ParseModel(flipped).ok()) << i;
    }
  }
}

TEST(ModelFileTest, SaysWhatIsWrong) {
  const std::string bytes = SerializeModel(SmallModel());
  EXPECT_THAT(Complaint(""), HasSubstr("empty"));
  EXPECT_THAT(Complaint("x,y\n1,2\n"), HasSubstr("not a farpoint model"));
  EXPECT_THAT(Complaint(bytes.substr(0, 500)), HasSubstr("cut short"));
  v1::ModelFile future;
  ASSERT_TRUE(future.ParseFromString(bytes));
  future.set_format_version(kFormatVersion + 1);
  EXPECT_THAT(Complaint(future.SerializeAsString()), HasSubstr("upgrade"));
}

TEST(ModelFileTest, AFailedSaveLeavesTheOldFileAndNoOther) {
  const fs::path folder = ::testing::TempDir() + absl::StrCat("store_test_", getpid());
  fs::create_directory(folder);
  const std::string path = folder / "model";
  v1::Model model = SmallModel();
  ASSERT_TRUE(SaveModel(model, path).ok());
  const std::string checksum = Checksum(model);

  // As on a full disk, the write fails after its first bytes.
  model.set_family("other");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status cut_short = SaveModel(model, path);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(absl::StrCat(cut_short.message()), HasSubstr("cannot write"));

  model.set_noise_variance(0, NAN);
  EXPECT_FALSE(SaveModel(model, path).ok());
  EXPECT_EQ(Checksum(LoadModel(path).value_or(v1::Model())), checksum);
  EXPECT_TRUE(absl::IsResourceExhausted(LoadModel(path, 100).status()));
  EXPECT_EQ(fs::remove_all(folder), 2);
}

// Calls `use` once for each way to spoil one field under `message`, with that field spoilt.
void Spoil(Message& message, const std::function<void()>& use) {
  const auto& fields = *message.GetReflection();
  const std::unique_ptr<Message> kept(message.New());
  kept->CopyFrom(message);
  std::vector<const FieldDescriptor*> present;
  fields.ListFields(message, &present);
  const auto done = [&] {
    use();
    message.CopyFrom(*kept);
  };
  for (const FieldDescriptor* field : present) {
    if (field->is_repeated()) {
      if (field->message_type()) Spoil(*fields.MutableRepeatedMessage(&message, field, 0), use);
      fields.RemoveLast(&message, field);
      done();
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_DOUBLE) continue;
      for (const double value : {std::nan(""), 1e14, -1e300}) {
        fields.SetRepeatedDouble(&message, field, 0, value);
        done();
      }
      continue;
    }
    if (field->message_type()) Spoil(*fields.MutableMessage(&message, field), use);
    fields.ClearField(&message, field);
    done();
    if (field->cpp_type() != FieldDescriptor::CPPTYPE_INT32) continue;
    for (const int value : {-1, 3, std::numeric_limits<int>::max()}) {
      fields.SetInt32(&message, field, value);
      done();
    }
  }
}

class SpoiltModelTest : public ::testing::TestWithParam<Case> {};

TEST_P(SpoiltModelTest, IsRefusedOrAnswersWithFiniteNumbersOrErrors) {
  v1::Model model = GetParam().Trained(12, 2, 1);
  const Rows rows = GetParam().data(2, 1).inputs;
  int refused = 0;
  Spoil(model, [&] {
    const auto predictor = Predictor::Create(model);
    refused += !predictor.ok();
    if (!predictor.ok()) return;
    const Predictions p = (*predictor)->Predict(rows, {.detail = true}).value();
    ASSERT_TRUE(!p.error[0].empty() || std::isfinite(p.ood_score[0] + p.variance_parametric[0]));
  });
  EXPECT_GT(refused, 100);
}

INSTANTIATE_TEST_SUITE_P(Families, SpoiltModelTest, ::testing::ValuesIn(Cases()));

TEST(ValidateTest, RefusesAModelThatWouldTakeTooLongToLoad) {
  const TrainOptions options{
      .width = 1, .inducing = kMaxInducing, .samples = kMaxSamples, .holdout = 0};
  EXPECT_TRUE(absl::IsResourceExhausted(Train({RegressionData(2100), options}).status()));
}

}  // namespace
}  // namespace farpoint::testing
