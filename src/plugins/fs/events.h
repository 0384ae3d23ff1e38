// How the file tools let a policy follow what the model has seen, and guard what it changes.
#pragma once

#include "plugins/fs/fs.h"
#include "plugins/tools/tool.h"

namespace dsh {

struct FileEvent {
  const ToolCall& call;
  std::string path;

  void describe(Fields& fields) { fields.required("path", path); }
};

struct FileObserved : FileEvent {
  static constexpr std::string_view name = "fs/observed";
  using Mode = Emit;

  std::string version;  // Empty if the file was found absent.

  void describe(Fields& fields) {
    FileEvent::describe(fields);
    fields.sparse("version", version);
  }
};

// The answer is what must hold for the change to go ahead. Without a listener, it is `any`.
struct WriteIntent : FileEvent {
  static constexpr std::string_view name = "fs/write-intent";
  using Mode = Waterfall<Precondition>;
};

struct EditIntent : FileEvent {
  static constexpr std::string_view name = "fs/edit-intent";
  using Mode = Waterfall<Precondition>;
};

}  // namespace dsh
