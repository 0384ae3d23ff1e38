// The `textFiles` service: reads the files that people write for the model, such as instructions and skills.
// A project's file may be a link to a secret, so only what the sandbox shows is read, and the harness's own home.
#pragma once

#include "base/yaml.h"
#include "plugins/agent/agent.h"

namespace dsh {

class TextFiles {
 public:
  static constexpr std::string_view key = "textFiles";
  static constexpr size_t max_file_bytes = 1 << 20;
  virtual ~TextFiles() = default;

  // UTF-8 with LF line ends. Null if there is no such file, or if it is broken; then the user is told, once.
  // An unchanged file costs a stat.
  virtual Task<std::shared_ptr<const std::string>> read(const Agent& agent, std::string path, Stop stop) = 0;
  // Tells the user that a file is skipped, unless they have been told just that.
  virtual void skip(std::string_view path, std::string_view reason) = 0;
};

// The nearest folder at or above `cwd` that holds one of `markers`; else `cwd`.
std::string project_root(const std::string& cwd,
                         std::span<const std::string> markers = std::array<std::string, 1>{".git"});

struct Markdown {
  Json front_matter;
  std::string body;
};

// Splits off a leading block of YAML between lines of `---`. Fails with INVALID_CONFIG.
Result<Markdown> parse_markdown(std::string_view text, std::string_view file_name);

}  // namespace dsh
