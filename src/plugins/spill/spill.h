// The `spillStore` seam: keeps output that is too long for the model, where the model's tools can read it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace dsh {

class SpillFile {
 public:
  virtual ~SpillFile() = default;

  virtual const std::string& path() const = 0;
  virtual Result<> append(std::string_view bytes) = 0;
};

class SpillStore {
 public:
  static constexpr std::string_view key = "spillStore";
  virtual ~SpillStore() = default;

  // The file lasts as long as the session.
  virtual Result<std::unique_ptr<SpillFile>> create(std::string_view session_id, std::string_view label) = 0;
};

}  // namespace dsh
