// Mounts the rows of a composition, and reports on them.
#pragma once

#include "kernel/composition.h"
#include "kernel/fiber.h"

namespace dsh {

struct CatalogEntry {
  std::string_view name;
  Plugin (*define)();
};

struct RowStatus {
  enum class Kind : uint8_t { active, off, degraded, fatal };

  std::string id;
  Kind kind;
  std::string code;
  std::string reason;  // Why it is not active.
};

class Loader {
 public:
  static constexpr std::string_view key = "loader";

  Loader(std::span<const CatalogEntry> catalog, Composition composition)
      : catalog_(catalog), composition_(std::move(composition)) {}

  void mount_all(Context& ctx) { mount_rows(ctx, composition_.rows()); }

  // Ends when none of its rows is loading.
  Task<> settle() const;

  std::span<const CatalogEntry> catalog() const { return catalog_; }
  const Composition& composition() const { return composition_; }
  // Null if it is not built in.
  const CatalogEntry* find_plugin(const Row& row) const;
  // Whether the row and those below it name plugins that would take their configs. Fails with INVALID_CONFIG.
  Result<> check(const Row& row) const;
  // From each mounted row to its plugin.
  std::vector<std::pair<const Row*, const Fiber*>> fibers() const;

  // One entry for each row. A row that is not active is fatal unless it is optional; a config error always is.
  std::vector<RowStatus> report() const;

 private:
  struct Mounted {
    std::shared_ptr<Fiber> fiber;
    bool optional;
  };

  void mount_rows(Context& ctx, const std::vector<Row>& rows);
  RowStatus status_of(const Row& row, bool optional) const;
  void report_rows(const std::vector<Row>& rows, const RowStatus* group, bool optional,
                   std::vector<RowStatus>& out) const;

  std::span<const CatalogEntry> catalog_;
  Composition composition_;
  std::map<const Row*, Mounted> mounted_;
};

}  // namespace dsh
