#include "kernel/composition.h"

#include <algorithm>

#include "base/os/file.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr int max_nesting = 16;

// The keys of a row, and of a patch entry.
struct Written {
  std::optional<std::string> id;
  std::optional<std::string> name;
  std::optional<bool> disabled;
  std::optional<bool> optional;
  std::optional<bool> group;
  std::optional<std::string> preset;
  std::optional<std::vector<std::string>> inject;
  std::optional<StringMap<Json>> isolate;
  Json config;
  Json merge;
  std::optional<std::vector<Json>> insert;

  void describe(Fields& fields) {
    fields.optional("id", id);
    fields.optional("name", name);
    fields.optional("disabled", disabled);
    fields.optional("optional", optional);
    fields.optional("group", group);
    fields.optional("preset", preset);
    fields.optional("inject", inject);
    fields.optional("isolate", isolate);
    fields.optional("config", config);
    fields.optional("merge", merge);
    fields.optional("insert", insert);
  }
};

struct Include {
  std::string path;

  void describe(Fields& fields) { fields.required("path", path); }
};

template <class Rows>
auto find_row(Rows& rows, std::string_view id) -> decltype(rows.data()) {
  for (auto& row : rows) {
    if (row.id == id) return &row;
    if (auto* inner = find_row(row.children, id)) return inner;
  }
  return nullptr;
}

void collect_ids(const std::vector<Row>& rows, std::vector<std::string_view>& ids) {
  for (const Row& row : rows) {
    ids.push_back(row.id);
    collect_ids(row.children, ids);
  }
}

Checked find_script(const Json& value) {
  if (!member(value, "__jsExpr").is_null())
    return Mismatch{"", "!!js expressions are not supported; write the value itself"};
  for (size_t index = 0; const Json& item : array_of(value)) {
    if (Checked found = find_script(item)) return std::move(*found).under(std::to_string(index));
    ++index;
  }
  if (!value.is_object()) return {};
  for (const auto& [key, item] : value.get_object()) {
    if (Checked found = find_script(item)) return std::move(*found).under(key);
  }
  return {};
}

// Calls `visit` with each item of a list.
Result<> for_each_item(const Document& list, const std::function<Result<>(const Document&)>& visit) {
  if (!list.value.is_null() && !list.value.is_array()) return list.error(detail::expected("a list", list.value));
  for (size_t index = 0; index < array_of(list.value).size(); ++index) DSH_TRY(visit(list.at(index)));
  return {};
}

class Patcher {
 public:
  Patcher(std::string layer, std::string folder, int depth = 0)
      : layer_(std::move(layer)), folder_(std::move(folder)), depth_(depth) {}

  Result<> insert(std::vector<Row>& siblings, const Document& list) const {
    return for_each_item(list, [&](const Document& source) -> Result<> {
      const Written written = DSH_TRY(source.read<Written>());
      if (written.insert) return source.error({"insert", "belongs in a patch entry, not in a row"});
      if (!written.name && written.group != true) return source.error({"name", "is required"});
      Row row{.name = written.name.value_or("cordis:group"), .place = source.origins.find("name")};
      row.id = written.id.value_or(fmt::format("{}-{}", short_name(row.name), siblings.size()));
      if (const auto twin = std::ranges::find(siblings, row.id, &Row::id); twin != siblings.end()) {
        return source.error({"id", fmt::format("the row \"{}\" is already at {}", row.id, twin->place)});
      }
      row.config.origins.set("", row.place);
      DSH_TRY(change(row, written, source));
      siblings.push_back(std::move(row));
      return {};
    });
  }

  Result<> change(Row& row, const Written& written, const Document& source) const {
    if (row.layers.empty() || row.layers.back() != layer_) row.layers.push_back(layer_);
    row.group = written.group.value_or(row.group) || row.name == "cordis:group" || row.name == "cordis:include";
    row.disabled = written.disabled.value_or(row.disabled);
    if (written.optional) row.optional = written.optional;
    row.preset = written.preset.value_or(row.preset);
    if (written.inject) row.inject = *written.inject;
    if (written.isolate) {
      row.isolate.clear();
      for (const auto& [key, realm] : *written.isolate) {
        if (realm != true && !realm.is_string())
          return source.error(detail::expected("true or a label", realm).under("isolate." + key));
        row.isolate[key] = string_of(realm);
      }
    }
    if (source.value.is_object() && source.value.get_object().contains("config"))
      DSH_TRY(replace_config(row, source.at("config")));
    if (!written.merge.is_null()) {
      if (row.group || !written.merge.is_object())
        return source.error({"merge", "takes a map, for a row that is not a group"});
      merge_json(row.config.value, written.merge);
      row.config.origins.graft("", source.origins.below("merge"));
    }
    return {};
  }

 private:
  Result<> replace_config(Row& row, Document config) const {
    if (!row.group) {
      row.config = std::move(config);
      return {};
    }
    if (depth_ >= max_nesting) return config.error({"", "groups and includes are nested too deeply"});
    row.children.clear();
    if (row.name != "cordis:include") return Patcher(layer_, folder_, depth_ + 1).insert(row.children, config);
    const std::string path = os::join_path(folder_, DSH_TRY(config.read<Include>()).path);
    if (const auto found = os::status(path); !found) return config.error({"path", found.error().message});
    return Patcher(layer_, os::parent_path(path), depth_ + 1).insert(row.children, DSH_TRY(read_yaml_file(path)));
  }

  std::string layer_;
  std::string folder_;
  int depth_;
};

void dump_rows(const std::vector<Row>& rows, const std::string& indent, std::string& out) {
  for (const Row& row : rows) {
    JsonObject fields{{"id", row.id}, {"name", row.name}};
    if (row.disabled) fields["disabled"] = true;
    if (row.optional) fields["optional"] = *row.optional;
    if (!row.inject.empty()) fields["inject"] = to_json(row.inject);
    for (const auto& [key, realm] : row.isolate)
      merge_json(fields["isolate"], {{key, realm.empty() ? Json(true) : Json(realm)}});
    if (!row.preset.empty()) fields["preset"] = row.preset;
    if (row.group) fields["group"] = true;
    if (!row.config.value.is_null()) fields["config"] = row.config.value;

    out += fmt::format("{}# from {}\n", indent, text::one_line(text::join(row.layers, ", changed by "), 4096));
    const std::string yaml = text::replace_all(to_yaml_text(std::move(fields)), "\n", "\n  " + indent);
    out += fmt::format("{}- {}\n", indent, yaml);
    if (!row.children.empty()) dump_rows(row.children, indent + "    ", out.append(indent + "  config:\n"));
  }
}

}  // namespace

std::string_view short_name(std::string_view name) {
  for (const std::string_view prefix : {"@deepseek-ai/dsh-", "@deepseek-ai/cordis-plugin-"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

Result<> Composition::apply(const Document& patch, const std::string& layer, const std::string& folder,
                            const OnSkipped& on_skipped) {
  const Patcher patcher(layer, folder);
  return for_each_item(patch, [&](const Document& entry) -> Result<> {
    if (const Checked script = find_script(entry.value)) return entry.error(*script);
    const Written written = DSH_TRY(entry.read<Written>());
    const std::string id = written.id.value_or("");
    const auto skip = [&](std::string_view key, std::string_view why) -> Result<> {
      on_skipped(id, fmt::format("{}: {}; this entry is skipped", entry.origins.find(key), why));
      return {};
    };
    if (id.empty())
      return written.insert ? patcher.insert(rows_, entry.at("insert")) : skip("", "an entry needs an id or an insert");

    Row* row = find_row(rows_, id);
    if (!row) {
      std::vector<std::string_view> ids;
      collect_ids(rows_, ids);
      return skip("id", fmt::format("id: there is no row \"{}\"{}", id, text::suggestion(id, ids)));
    }
    if (written.name && short_name(*written.name) != short_name(row->name)) {
      return skip("name",
                  fmt::format("name: the row \"{}\" is {}; to swap it, disable it and insert another", id, row->name));
    }
    if (written.insert && !row->group) return skip("insert", fmt::format("insert: the row \"{}\" is not a group", id));
    DSH_TRY(patcher.change(*row, written, entry));
    return patcher.insert(row->children, entry.at("insert"));
  });
}

Result<> Composition::insert(const Document& rows, const std::string& layer, const std::string& folder) {
  if (const Checked script = find_script(rows.value)) return rows.error(*script);
  return Patcher(layer, folder).insert(rows_, rows);
}

const Row* Composition::find(std::string_view id) const { return find_row(rows_, id); }

std::string Composition::dump() const {
  std::string out;
  dump_rows(rows_, "", out);
  return out;
}

}  // namespace dsh
