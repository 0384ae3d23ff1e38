#include "plugins/permissions/command_match.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"

namespace dsh {
namespace {

bool is_among(char letter, std::string_view letters) { return letters.contains(letter); }

bool is_bare(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         is_among(letter, "_-./:=@%+,");
}

// PowerShell takes some letters beyond ASCII for quotes.
bool is_inert_in_quotes(char letter) { return letter >= ' ' && letter <= '~' && !is_among(letter, "$`\\!\"'"); }

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  while (!line.empty()) {
    if (const std::string_view word = text::take_until(line, ' '); !word.empty()) words.emplace_back(word);
  }
  return words;
}

bool are_simple_arguments(std::string_view rest) {
  while (!rest.empty()) {
    const char first = rest.front();
    rest.remove_prefix(1);
    if (first == ' ' || is_bare(first)) continue;
    if (!is_among(first, "\"'") || !rest.contains(first)) return false;
    if (!std::ranges::all_of(text::take_until(rest, first), is_inert_in_quotes)) return false;
  }
  return true;
}

// Cuts only where a new command surely starts. Quotes and escapes are dropped, and other syntax becomes spaces.
std::vector<std::string> loose_commands(std::string_view script, char escape) {
  std::vector<std::string> commands(1);
  char quote = 0;
  int depth = 0;
  bool in_backticks = false;
  for (size_t at = 0; at < script.size(); ++at) {
    char letter = script[at];
    const bool is_escaped = letter == escape && at + 1 < script.size();
    if (is_escaped) {
      letter = script[++at];
      if (letter == '\n') continue;
    } else if (is_among(letter, "\"'") && (quote == 0 || quote == letter)) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote == 0) {
      depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
      in_backticks = in_backticks != (letter == '`');
    }
    const bool redirects = (at > 0 && is_among(script[at - 1], "<>")) || script.substr(at).starts_with("&>");
    if (is_among(letter, ";&|\n") && !is_escaped && quote == 0 && depth == 0 && !in_backticks && !redirects) {
      commands.emplace_back();
    } else if (!is_among(letter, "\"'\\")) {
      commands.back() += is_among(letter, ";&|(){}<>`$\t\r\n") || letter == '\0' ? ' ' : letter;
    }
  }
  return commands;
}

bool has_in_order(std::string_view command, const std::vector<std::string>& wanted) {
  size_t found = 0;
  for (const std::string& word : words_of(command)) {
    if (found == wanted.size()) break;
    const auto fits = [&](size_t from) { return fnmatch(wanted[found].c_str(), word.c_str() + from, 0) == 0; };
    if (fits(0) || (found == 0 && fits(word.find_last_of("/=") + 1))) ++found;
  }
  return found == wanted.size();
}

}  // namespace

bool is_plain_command(std::string_view command) {
  const std::vector<std::string> words = words_of(command);
  return !words.empty() && !words[0].contains('=') &&
         std::ranges::all_of(command, [](char letter) { return letter == ' ' || is_bare(letter); });
}

bool is_just(std::string_view command, std::string_view words) {
  const auto skip_spaces = [&] { command.remove_prefix(std::min(command.find_first_not_of(' '), command.size())); };
  for (const std::string& word : words_of(words)) {
    skip_spaces();
    if (word == "*") return are_simple_arguments(command);
    if (text::take_until(command, ' ') != word) return false;
  }
  skip_spaces();
  return command.empty();
}

bool may_run(std::string_view command, std::string_view words) {
  std::vector<std::string> wanted = words_of(text::lower_ascii(words));
  std::erase(wanted, "*");
  const std::string script = text::lower_ascii(command);
  // As bash and as PowerShell would read it, since either can start the other.
  return std::ranges::any_of(std::string_view("\\`"), [&](char escape) {
    return std::ranges::any_of(loose_commands(script, escape),
                               [&](const std::string& part) { return has_in_order(part, wanted); });
  });
}

}  // namespace dsh
