// The patterns of `.gitignore` files. Git is never run, and none of its configuration is read.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace dsh::world {

class IgnoreRules {
 public:
  // `text` is the file in a folder that is `depth` levels down. It wins over `outer`.
  IgnoreRules(std::shared_ptr<const IgnoreRules> outer, size_t depth, std::string_view text);

  bool ignores(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    std::vector<std::string> parts;
    bool anchored = false;
    bool negated = false;
    bool folders_only = false;
  };

  std::shared_ptr<const IgnoreRules> outer_;
  size_t depth_;
  size_t total_;  // With the outer ones.
  std::vector<Rule> rules_;
};

}  // namespace dsh::world
