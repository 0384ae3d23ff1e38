// How a tool call is put before a person, in any front end. All of its text is the model's, and so untrusted.
#pragma once

#include "base/describe.h"

namespace dsh {

enum class CallKind : uint8_t { other, read, edit, search, execute, fetch, think, switch_mode };
constexpr auto names_of(CallKind /*tag*/) {
  return std::to_array<std::string_view>(
      {"other", "read", "edit", "search", "execute", "fetch", "think", "switch_mode"});
}

struct FileDiff {
  std::string path;
  std::optional<std::string> before;  // Unknown if `after` is the whole file.
  std::string after;

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.optional("oldText", before);
    fields.required("newText", after);
  }
};

enum class Layout : uint8_t { text, markdown, table, json };
constexpr auto names_of(Layout /*tag*/) {
  return std::to_array<std::string_view>({"text", "markdown", "table", "json"});
}

// How the calls of one tool are shown. The strings after `verb` name its arguments.
struct Card {
  std::string tool;
  CallKind kind = CallKind::other;
  std::string verb;
  std::string subject;
  bool is_file = false;
  std::string before;
  std::string after;
  Layout layout = Layout::text;

  void describe(Fields& fields) {
    fields.required("tool", tool, "Its name, or `NAME COMMAND` for one value of its argument `command`.");
    fields.optional("kind", kind, "Chooses the icon.");
    fields.sparse("verb", verb, "Opens the title.");
    fields.sparse("subject", subject, "The argument that ends the title.");
    fields.sparse("isFile", is_file, "The subject is a path.");
    fields.sparse("before", before, "The argument with the text to replace.");
    fields.sparse("after", after, "The argument with the new text.");
    fields.optional("layout", layout, "Of its result. A table is made of a JSON list of objects.");
  }
};

std::span<const Card> built_in_cards();

struct CallView {
  CallKind kind = CallKind::other;
  std::string title;  // One short, printable line.
  std::string file;   // Absolute, if the call is about one.
  std::optional<int64_t> line;
  std::optional<FileDiff> change;  // As proposed.
  std::string plan;                // Markdown that the call submits.

  // What a person must see to approve the call, besides `change`: a command in full, and each further argument.
  std::string particulars;
};

// A tool that is not known here is shown by its name and arguments.
CallView view_of_call(std::string_view tool, const Json& arguments, const std::string& cwd);
// What the call is about, such as its command or path, as the model gave it. Empty if that is not known.
std::string subject_of_call(std::string_view tool, const Json& arguments);
// What a call did change, from its result's `meta`.
std::vector<FileDiff> changes_in(const Json& meta);

}  // namespace dsh
