// A command's options, parsed by getopt_long, with help text made from the same declarations.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace dsh {

class CommandLine {
 public:
  // `introduction` opens the help text.
  explicit CommandLine(std::string introduction) : introduction_(std::move(introduction)) {}

  void flag(std::string name, bool& given, std::string doc);
  void option(std::string name, std::string value_name, std::optional<std::string>& value, std::string doc);
  void list(std::string name, std::string value_name, std::vector<std::string>& values, std::string doc);

  // Returns the other arguments, or nothing after printing the help. Fails with USAGE.
  Result<std::optional<std::vector<std::string>>> parse(std::vector<std::string> args) const;

 private:
  struct Entry {
    std::string name;
    std::string value_name;  // Empty for a flag.
    std::string doc;
    std::function<void(const char*)> store;
  };

  std::string help() const;
  Failed unknown_option(std::string_view word) const;

  std::string introduction_;
  std::vector<Entry> entries_;
};

}  // namespace dsh
