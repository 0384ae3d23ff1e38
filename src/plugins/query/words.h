// Text as searchable words. The index, and every match against a log, go through here and so agree.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace dsh::query {

// A word that no text gives. It keeps a phrase from matching across a gap.
inline constexpr std::string_view word_break = "¶ ";

// The runs of letters and digits, without case and accents, as ` one two `. In scripts that have no spaces, such as
// Chinese, each character is a word. `offsets` receives where each word starts in `text`.
std::string spaced_words(std::string_view text, std::vector<size_t>* offsets = nullptr);

// What a person or a model looks for. Each space-separated term must occur, with its own words in order.
class Terms {
 public:
  using Set = uint32_t;

  // Fails with SESSION_QUERY_INVALID_QUERY.
  static Result<Terms> parse(std::string_view text);

  // As `spaced_words` gives them.
  const std::vector<std::string>& phrases() const { return phrases_; }
  Set all() const { return (Set{1} << phrases_.size()) - 1; }
  Set found_in(std::string_view text) const;
  // One line of `text`, around the first term in it.
  std::string snippet(std::string_view text, size_t characters) const;

 private:
  std::vector<std::string> phrases_;
};

}  // namespace dsh::query
