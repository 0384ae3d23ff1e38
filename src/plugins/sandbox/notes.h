// What the sandbox adds to a tool's result.
#pragma once

#include "plugins/tools/tool.h"

namespace dsh {

inline void add_sandbox_notes(ToolResult& result, const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    auto* last = result.content.empty() ? nullptr : std::get_if<TextBlock>(&result.content.back());
    if (!last) last = &std::get<TextBlock>(result.content.emplace_back());
    last->text += fmt::format("{}[sandbox: {}]", last->text.empty() || last->text.ends_with('\n') ? "" : "\n", note);
  }
}

}  // namespace dsh
