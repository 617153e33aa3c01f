#pragma once

#include <string>
#include <string_view>

namespace farpoint {

// Follows JSON text byte by byte.
struct JsonScanner {
  // Whether `c` is outside all strings.
  bool Take(char c) {
    const bool outside = !in_string && c != '"';
    if (outside) depth += (c == '{') - (c == '}');
    if (c == '"' && !escaped) in_string = !in_string;
    escaped = in_string && c == '\\' && !escaped;
    return outside;
  }

  int depth = 0;
  bool in_string = false, escaped = false;
};

// Python writes NaN and Infinity, which JSON lacks, as bare words. This makes strings of them.
inline std::string QuoteNonFinite(std::string_view text) {
  std::string quoted;
  JsonScanner scanner;
  while (!text.empty()) {
    std::string_view token = text.substr(0, 1);
    if (scanner.Take(text[0])) {
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (text.starts_with(word)) token = word;
      }
    }
    const char* quote = token.size() > 1 ? "\"" : "";
    quoted.append(quote).append(token).append(quote);
    text.remove_prefix(token.size());
  }
  return quoted;
}

}  // namespace farpoint
