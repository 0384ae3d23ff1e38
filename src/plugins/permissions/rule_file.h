// A YAML list of rules. People edit it too, so a change leaves their comments and layout as they are.
#pragma once

#include "plugins/permissions/rule.h"

namespace dsh {

class RuleFile {
 public:
  // `heading` opens the file, if it has to be made.
  RuleFile(std::string path, std::string heading) : path_(std::move(path)), heading_(std::move(heading)) {}

  const std::string& path() const { return path_; }
  // Reads it again if it has changed. A missing file has no rules; one that cannot be read fails.
  Result<std::span<const Rule>> rules();
  Result<> add(const Rule& rule);
  Result<> remove(size_t index);

 private:
  Result<> save(const std::string& content, const std::vector<Rule>& expected);

  std::string path_;
  std::string heading_;
  std::string version_;  // Of the file that the next two come from; empty if there is none.
  std::string content_;
  std::vector<Rule> rules_;
};

}  // namespace dsh
