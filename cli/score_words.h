// How the text that people read names the scores. JSON keeps their keys.
#pragma once

#include <string>

namespace farpoint::cli {

// The key, as in "rmse of price", but with "relative_error" for "mrae".
std::string ScoreLabel(const std::string& key);

// A few words on what the score says, or none if its name is enough.
std::string ScoreMeaning(const std::string& key);

}  // namespace farpoint::cli
