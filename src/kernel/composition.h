// The configuration tree: rows built up by layers of patches. Nothing here loads a plugin.
#pragma once

#include <functional>

#include "base/yaml.h"

namespace dsh {

struct Row {
  std::string id;
  std::string name;  // As written; see `short_name`.
  bool disabled = false;
  std::optional<bool> optional;  // Overrides the plugin's own word on whether the rest may start without it.
  bool group = false;
  std::string preset;  // If set, the row and those below it apply only to sessions with that preset.
  std::vector<std::string> inject;
  StringMap<std::string> isolate;  // Service key to realm; an empty realm is private.
  Document config;
  std::vector<Row> children;

  std::string place;                // The `file:line` of its name.
  std::vector<std::string> layers;  // The one that inserted it, then those that changed it.
};

// `@deepseek-ai/dsh-x` and `x` name the same built-in.
std::string_view short_name(std::string_view name);

class Composition {
 public:
  // `on_skipped` gets a message for each patch entry that has no effect, and its target's id.
  using OnSkipped = std::function<void(const std::string& id, std::string message)>;

  // Applies a patch file. `folder` is where its includes are found. Fails with INVALID_CONFIG.
  Result<> apply(const Document& patch, const std::string& layer, const std::string& folder,
                 const OnSkipped& on_skipped);

  // Appends a list of rows, as a preset has them.
  Result<> insert(const Document& rows, const std::string& layer, const std::string& folder);

  const std::vector<Row>& rows() const { return rows_; }
  // The row that a patch entry with this id changes, or null.
  const Row* find(std::string_view id) const;
  // YAML, with each row's layers in a comment.
  std::string dump() const;

 private:
  std::vector<Row> rows_;
};

}  // namespace dsh
