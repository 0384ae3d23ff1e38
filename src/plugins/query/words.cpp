#include "plugins/query/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace dsh::query {
namespace {

constexpr size_t max_terms = 30;
constexpr size_t max_query_bytes = 2048;

enum class Kind : uint8_t { gap, letter, whole_word, accent };

Kind kind_of(int32_t point) {
  const utf8proc_category_t category = utf8proc_category(point);
  const bool is_thai_or_lao = point >= 0x0E00 && point <= 0x0EFF;
  if (category == UTF8PROC_CATEGORY_LO || category == UTF8PROC_CATEGORY_LM)
    return utf8proc_charwidth(point) == 2 || is_thai_or_lao ? Kind::whole_word : Kind::letter;
  if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) return Kind::accent;
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO ? Kind::letter : Kind::gap;
}

void append_folded(int32_t point, std::string& out) {
  constexpr auto options = utf8proc_option_t(UTF8PROC_CASEFOLD | UTF8PROC_COMPAT | UTF8PROC_DECOMPOSE);
  std::array<int32_t, 18> parts{};  // The longest decomposition that Unicode has.
  const auto count = utf8proc_decompose_char(point, parts.data(), parts.size(), options, nullptr);
  for (const int32_t part :
       std::span(parts).first(static_cast<size_t>(std::clamp<ptrdiff_t>(count, 0, parts.size())))) {
    if (kind_of(part) == Kind::gap || kind_of(part) == Kind::accent) continue;
    std::array<uint8_t, 4> bytes{};
    out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(part, bytes.data()));
  }
}

std::string one_spaced_line(std::string_view text) {
  std::string line;
  for (const char letter : text::printable(text)) {
    const bool is_space = letter == ' ' || letter == '\n' || letter == '\t';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : letter;
  }
  return std::string(text::trim(line));
}

}  // namespace

std::string spaced_words(std::string_view text, std::vector<size_t>* offsets) {
  std::string words = " ";
  words.reserve(text.size() + 2);
  Kind last_word = Kind::gap;
  bool after_gap = false;
  for (size_t at = 0, length = 1; at < text.size(); at += length) {
    int32_t point = static_cast<uint8_t>(text[at]);
    length = 1;
    Kind kind = Kind::gap;
    if (point >= 0x80) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
      length = static_cast<size_t>(
          std::max<ptrdiff_t>(1, utf8proc_iterate(bytes + at, std::ssize(text.substr(at)), &point)));
      kind = kind_of(point);
    } else if ((point >= '0' && point <= '9') || ((point | 0x20) >= 'a' && (point | 0x20) <= 'z')) {
      kind = Kind::letter;
    }
    if (kind == Kind::accent) continue;
    if (kind != Kind::letter && words.back() != ' ') words += ' ';
    if (kind == Kind::gap) {
      after_gap = after_gap || point != '\n';  // Lines of such scripts wrap inside words.
      continue;
    }
    if (kind == Kind::whole_word && last_word == kind && after_gap) {
      words += word_break;
      if (offsets) offsets->push_back(at);
    }
    if (offsets && words.back() == ' ') offsets->push_back(at);
    if (kind == Kind::whole_word) {
      words.append(text.substr(at, length)) += ' ';
    } else if (point < 0x80) {
      words += static_cast<char>(point | 0x20);
    } else {
      append_folded(point, words);
    }
    last_word = kind;
    after_gap = false;
  }
  if (words.back() != ' ') words += ' ';
  return words;
}

Result<Terms> Terms::parse(std::string_view text) {
  constexpr std::string_view code = "SESSION_QUERY_INVALID_QUERY";
  if (text.size() > max_query_bytes) return fail(code, "a query may take at most {} bytes", max_query_bytes);
  const std::string line = one_spaced_line(text::replace_all(text, "\u3000", " "));
  Terms terms;
  for (std::string_view rest = line; !rest.empty();) {
    if (std::string phrase = spaced_words(text::take_until(rest, ' ')); phrase != " ")
      terms.phrases_.push_back(std::move(phrase));
  }
  if (terms.phrases_.empty()) return fail(code, "the query has no letters or digits, and nothing else is searched");
  if (terms.phrases_.size() > max_terms) return fail(code, "a query may have at most {} terms", max_terms);
  return terms;
}

Terms::Set Terms::found_in(std::string_view text) const {
  const std::string words = spaced_words(text);
  Set found = 0;
  for (size_t term = 0; term < phrases_.size(); ++term) found |= Set{words.contains(phrases_[term])} << term;
  return found;
}

std::string Terms::snippet(std::string_view text, size_t characters) const {
  std::vector<size_t> offsets;
  const std::string words = spaced_words(text, &offsets);
  size_t first = words.size();
  for (const std::string& phrase : phrases_) first = std::min(first, words.find(phrase));
  const auto word = static_cast<size_t>(std::ranges::count(std::string_view(words).substr(0, first), ' '));
  const size_t at = word < offsets.size() ? offsets[word] : 0;
  const size_t start = at - text::tail(text.substr(0, at), characters / 4).size();
  const std::string_view shown = text::first_characters(text.substr(start), characters);
  return fmt::format("{}{}{}", start > 0 ? "…" : "", one_spaced_line(shown),
                     start + shown.size() < text.size() ? "…" : "");
}

}  // namespace dsh::query
