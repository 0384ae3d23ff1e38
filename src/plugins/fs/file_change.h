// The two halves of every change that a tool makes to a text file: the checks before it, and saving.
#pragma once

#include "plugins/fs/events.h"
#include "plugins/fs/file_tools.h"
#include "plugins/fs/text_edit.h"

namespace dsh {

struct Change {
  std::string path;
  std::string operation;  // create or update
  std::optional<std::string> before;
  std::string after;
  int replacements = 0;

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("operation", operation);
    fields.optional("before", before);
    fields.required("after", after);
    fields.sparse("replacements", replacements);
  }
};

// A file that is about to be changed, as it is now.
struct Target {
  Policy policy;
  std::string path;
  bool may_escalate = false;
  Precondition unchanged{Precondition::Kind::absent};
  std::optional<DecodedText> content;  // Empty if it does not exist.
};

// `Intent` is WriteIntent or EditIntent. `escalation` is null for a tool that offers none.
template <class Intent>
Task<Target> open_target(const FileTools& files, std::string named, const Escalation* escalation, ToolCall& call);

Task<Change> save_change(const FileTools& files, Target target, Edited edited, ToolCall& call);

std::string render_change(const Change& change);

}  // namespace dsh
