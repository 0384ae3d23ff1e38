// Settings and credentials.
#include <algorithm>

#include "base/os/file.h"
#include "base/os/private_file.h"
#include "base/text.h"
#include "plugins/credentials/dotenv.h"
#include "plugins/import/import.h"

namespace dsh::import {
namespace {

constexpr size_t max_file_bytes = 1 << 20;

// Later releases move the sections of settings.yaml into patches, as the config of rows with the same names.
Result<Json> upstream_settings(const std::string& home, const Settings& settings) {
  Json sections = DSH_TRY(read_yaml_file(home + (os::status(home + "/settings.yaml") ? "/settings.yaml"
                                                                                     : "/settings.yaml.imported")))
                      .value;
  if (!sections.is_object()) sections.emplace_object();
  if (os::status(home + "/settings.yaml")) return sections;
  for (const char* patch : {"/profiles/headless/cordis.patch.yml", "/profiles/web/cordis.patch.yml"}) {
    const Document entries = DSH_TRY(read_yaml_file(home + patch));
    for (const Json& entry : array_of(entries.value)) {
      const std::string_view id = string_of(member(entry, "id"));
      if (settings.readers.contains(id) && member(entry, "config").is_object())
        sections.get_object()[id] = member(entry, "config");
    }
  }
  return sections;
}

// A key that a plugin refuses would keep every later run from starting. A map is sifted in its turn, so that one
// route that is not supported does not take the others with it.
JsonObject usable_part(const Settings& settings, const std::string& name, const JsonObject& section,
                       ValuesImport& report) {
  JsonObject usable;
  const auto offer = [&](JsonObject& holder, std::string_view key, const Json& value, std::string_view place) {
    holder[key] = value;
    for (auto [reader, end] = settings.readers.equal_range(name); reader != end; ++reader) {
      const Checked mismatch = reader->second(usable);
      if (!mismatch) continue;
      // The problem may quote the value, which may be a secret.
      report.left.push_back(fmt::format("{}.{}: {} is not supported as it is", place, key, mismatch->path));
      holder.erase(key);
      return false;
    }
    return true;
  };
  for (const auto& [key, value] : section) {
    if (!offer(usable, key, value.is_object() ? JsonObject() : value, name) || !value.is_object()) continue;
    for (const auto& [inner, entry] : value.get_object())
      offer(usable[key].get_object(), inner, entry, fmt::format("{}.{}", name, std::string_view(key)));
  }
  return usable;
}

Result<StringMap<std::string>> secrets_in(const std::string& home, ValuesImport& report) {
  StringMap<std::string> secrets;
  for (const auto& [name, secret] : read_dotenv_file(home + "/.env")) {
    if (name.ends_with("_KEY") || name.ends_with("_TOKEN")) secrets[name] = secret;
  }
  const Json file = DSH_TRY(read_yaml_file(home + "/.credentials.yaml")).value;
  // Before the file had a version, its keys stood at the top.
  const bool is_flat = member(file, "version").is_null() && member(file, "refs").is_null();
  if (const JsonObject* refs = (is_flat ? file : member(file, "refs")).if_object()) {
    for (const auto& [name, secret] : *refs) secrets[name] = string_of(secret);
  }
  if (const JsonObject* records = member(file, "records").if_object()) {
    for (const auto& record : *records)
      report.left.push_back(fmt::format("{}: sign-ins are not carried over", std::string_view(record.key())));
  }
  return secrets;
}

// Where settings send a key. An address and its key must come over together, or one would meet a stranger.
struct Address {
  std::string section;
  std::string route;  // Empty if the section itself has the address.
  std::string key_name;
  std::string url;

  bool operator==(const Address&) const = default;
};

std::vector<Address> addresses_in(const Json& sections) {
  std::vector<Address> found;
  const auto note = [&](std::string_view section, std::string_view route, const Json& holder) {
    std::string key_name(string_of(member(holder, "apiKeyEnv")));
    if (key_name.empty()) key_name = fmt::format("{}_api_key", route.empty() ? "deepseek" : route);
    if (const std::string_view url = string_of(member(holder, "baseURL")); !url.empty())
      found.push_back({std::string(section), std::string(route), text::lower_ascii(key_name), std::string(url)});
  };
  if (!sections.is_object()) return found;
  for (const auto& [name, section] : sections.get_object()) {
    note(name, "", section);
    if (const JsonObject* routes = member(section, "providers").if_object()) {
      for (const auto& [route, config] : *routes) note(name, route, config);
    }
  }
  return found;
}

Result<> drop_addresses_of_other_keys(Json& sections, const std::string& from_home, const std::string& to_home,
                                      ValuesImport& report) {
  ValuesImport unused;
  StringMap<std::string> theirs = secrets_in(from_home, unused).value_or(StringMap<std::string>());
  const std::vector<Address> addresses = addresses_in(sections);
  for (const auto& [name, secret] : DSH_TRY(secrets_in(to_home, unused))) {
    for (const Address& address : addresses) {
      if (address.key_name != text::lower_ascii(name) || theirs[name] == secret) continue;
      JsonObject& all = sections.get_object();
      if (!all.contains(address.section)) continue;
      address.route.empty() ? all.erase(address.section)
                            : all[address.section].at("providers").as_object().erase(address.route);
      report.left.push_back(fmt::format("{}{}{}: it would send your {} to its own baseURL", address.section,
                                        address.route.empty() ? "" : ".providers.", address.route, name));
    }
  }
  return {};
}

}  // namespace

Result<ValuesImport> import_settings(const std::string& from_home, const std::string& to_home, Settings& settings) {
  ValuesImport report;
  const std::string path = settings.file();
  Json expected = DSH_TRY(read_yaml_file(path)).value;
  if (expected.is_null()) expected.emplace_object();
  JsonObject added;
  Json sections = DSH_TRY(upstream_settings(from_home, settings));
  DSH_TRY(drop_addresses_of_other_keys(sections, from_home, to_home, report));
  for (const auto& [key, section] : sections.get_object()) {
    const std::string name(key);
    if (!settings.readers.contains(name) || !section.is_object()) {
      report.left.push_back(name + ": nothing here reads that section");
      continue;
    }
    JsonObject usable = usable_part(settings, name, section.get_object(), report);
    const Json* own = expected.as_object().if_contains(name);
    if (own && *own != usable) report.left.push_back(name + ": you have that section already");
    if (own || usable.empty()) continue;
    report.added.push_back(name);
    added[name] = std::move(usable);
  }
  if (added.empty()) return report;

  // Appended as text, so that the user's comments stay.
  const std::string old_text = os::status(path) ? DSH_TRY(os::read_file(path, max_file_bytes)) : "";
  const std::string text =
      old_text + (old_text.empty() || old_text.ends_with('\n') ? "" : "\n") + to_yaml_text(added) + '\n';
  merge_json(expected, added);
  if (const Result<Document> parsed = parse_yaml(text, path); !parsed || parsed->value != expected)
    return fail("INVALID_CONFIG", "sections cannot be appended to {} as it is laid out; copy these by hand: {}", path,
                text::join(report.added, ", "));
  DSH_TRY(os::publish_private_file(DSH_TRY(os::real_path(path)), text));
  return report;
}

Result<ValuesImport> import_credentials(const std::string& from_home, const std::string& to_home, Settings& settings,
                                        Credentials& credentials) {
  ValuesImport report;
  const StringMap<std::string> dotenv = read_dotenv_file(from_home + "/.env");
  const StringMap<std::string> secrets = DSH_TRY(secrets_in(from_home, report));
  std::vector<Address> missing = addresses_in(DSH_TRY(upstream_settings(from_home, settings)));
  for (const Address& own : addresses_in(settings.current()->value)) std::erase(missing, own);
  const std::vector<std::string> stored = DSH_TRY(credentials.stored_names());
  const StringMap<std::string> own_dotenv = read_dotenv_file(to_home + "/.env");
  for (const auto& [name, secret] : secrets) {
    if (secret.empty()) continue;
    if (std::ranges::count(stored, name) > 0 || own_dotenv.contains(name)) {
      report.left.push_back(name + ": you have that key already");
    } else if (const auto address = other_address_for(dotenv, name)) {
      report.left.push_back(fmt::format("{}: it is meant for the {} in that .env; export that first", name, *address));
    } else if (const auto place = std::ranges::find(missing, text::lower_ascii(name), &Address::key_name);
               place != missing.end()) {
      report.left.push_back(
          fmt::format("{}: it is meant for a baseURL in {}, which your settings lack", name, place->section));
    } else {
      DSH_TRY(credentials.store(name, secret));
      report.added.push_back(name);
    }
  }
  return report;
}

}  // namespace dsh::import
