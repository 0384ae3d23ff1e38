// The logs that an import can read: upstream's, and this program's from another store or an export.
#pragma once

#include "plugins/session/store.h"

namespace dsh::import {

// Reads one log from its start, and never changes it.
class LogReader {
 public:
  virtual ~LogReader() = default;

  // Its `seed_length` may be known only after the last page.
  virtual const SessionHeader& header() const = 0;
  virtual Task<LogPage> next() = 0;
};

struct Source {
  std::string name;  // For people.
  std::function<Task<std::unique_ptr<LogReader>>()> open;
};

Source file_source(const std::string& path);
// The latest generation of each log in `root`, which is the folder of a session, a project or a store. Blocks.
std::vector<Source> folder_sources(const std::string& root);
Task<std::vector<Source>> store_sources(SessionStore& store);

}  // namespace dsh::import
