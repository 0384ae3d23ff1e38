#include "kernel/profile.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/os/file.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr std::string_view bundle_folder = "config/bundles/";
constexpr std::string_view standalone_bundle = "sdk-minimal";
constexpr size_t max_manifest_bytes = 1 << 20;

Result<Json> read_manifest(const std::string& folder) {
  const std::string path = os::join_path(folder, "package.json");
  Result<Json> manifest = parse_json(text::without_bom(DSH_TRY(os::read_file(path, max_manifest_bytes))));
  if (!manifest) return fail("INVALID_CONFIG", "{}: {}", path, manifest.error().message);
  return member(*manifest, "dsh");
}

std::vector<std::string_view> built_in_bundles() {
  std::vector<std::string_view> names;
  for (const EmbeddedFile& file : embedded_folder(bundle_folder))
    names.push_back(file.path.substr(0, file.path.rfind('.')));
  return names;
}

// A profile without a manifest is the bundle of its own name, on top of the base bundle unless it stands alone.
Result<std::vector<std::string>> bundles_of(const ProfileRequest& request, const std::string& folder) {
  const Result<Json> manifest = read_manifest(folder);
  if (manifest) {
    auto bundles = from_json<std::vector<std::string>>(member(member(*manifest, "profile"), "bundles"));
    if (!bundles)
      return fail("INVALID_CONFIG", "{}/package.json: dsh.profile.bundles: {}", folder, bundles.error().message);
    return bundles;
  }
  if (manifest.error().code != "NOT_FOUND") return Failed(manifest.error());
  std::vector<std::string_view> known = built_in_bundles();
  std::erase(known, "base");
  if (request.name == standalone_bundle) return std::vector{request.name};
  if (std::ranges::count(known, request.name) > 0) return std::vector<std::string>{"base", request.name};
  const std::vector<std::string> own = os::list_directory(os::parent_path(folder));
  known.insert(known.end(), own.begin(), own.end());
  std::erase(known, request.name);
  return fail("UNKNOWN_PROFILE", "there is no profile \"{}\"{}; to make one, list its bundles in {}/package.json",
              request.name, text::suggestion(request.name, known), folder);
}

class Composer {
 public:
  explicit Composer(std::function<void(std::string)> notice) : notice_(std::move(notice)) {}

  Result<> apply_bundle(const std::string& name, const std::string& profile_folder) {
    std::string_view own_name = short_name(name);
    // Upstream writes such manifests into any home that it has run in.
    if (own_name != name && own_name.ends_with("-app")) own_name.remove_suffix(std::string_view("-app").size());
    const std::string layer = fmt::format("bundle {}", own_name);
    if (const auto text = embedded_file(fmt::format("{}{}.yml", bundle_folder, own_name))) {
      return apply(DSH_TRY(parse_yaml(*text, layer)), layer, profile_folder);
    }
    const bool is_path = name.starts_with('.') || name.starts_with('/');
    const std::string folder = os::join_path(profile_folder, is_path ? name : "node_modules/" + name);
    const Result<Json> manifest = read_manifest(folder);
    const std::string_view patch = manifest ? string_of(member(member(*manifest, "bundle"), "patch")) : "";
    if (patch.empty()) {
      return fail("INVALID_CONFIG", "{}/package.json: \"{}\" is not a bundle{}: {}", profile_folder, name,
                  text::suggestion(short_name(name), built_in_bundles()),
                  manifest ? "its package.json has no dsh.bundle.patch" : manifest.error().message);
    }
    return apply_required_file(os::join_path(folder, patch), layer);
  }

  Result<> apply_file(const std::string& path, const std::string& layer) {
    return apply(DSH_TRY(read_yaml_file(path)), layer, os::parent_path(path).empty() ? "." : os::parent_path(path));
  }

  Result<> apply_required_file(const std::string& path, const std::string& layer) {
    if (const auto found = os::status(path); !found) return fail("INVALID_CONFIG", "{}", found.error().message);
    return apply_file(path, layer);
  }

  Composition composition;

 private:
  Result<> apply(const Document& patch, const std::string& layer, const std::string& folder) {
    return composition.apply(patch, layer, folder, [&](const std::string& id, std::string message) {
      if (unused_upstream().has_row(id))
        message = fmt::format("{}: upstream's row \"{}\" has no counterpart here, and is ignored", layer, id);
      notice_(std::move(message));
    });
  }

  std::function<void(std::string)> notice_;
};

}  // namespace

bool Unused::has_row(std::string_view name) const {
  return std::ranges::any_of(rows, [&](std::string_view row) {
    return row.ends_with('*') ? name.starts_with(row.substr(0, row.size() - 1)) : name == row;
  });
}

const Unused& unused_upstream() {
  constexpr std::string_view path = "config/unused-upstream.yml";
  static const Unused unused = parse_yaml(embedded_file(path).value_or(""), path).value().read<Unused>().value();
  return unused;
}

Result<Composition> compose_profile(const ProfileRequest& request, const std::function<void(std::string)>& notice) {
  if (request.name.contains('/') || request.name.starts_with('.')) {
    return fail("UNKNOWN_PROFILE", "\"{}\" is a path, not the name of a profile", request.name);
  }
  const std::string folder = fmt::format("{}/profiles/{}", request.home, request.name);
  const std::vector<std::string> bundles = DSH_TRY(bundles_of(request, folder));
  Composer composer(notice);
  for (const std::string& bundle : bundles) DSH_TRY(composer.apply_bundle(bundle, folder));
  if (!request.bundles_only) {
    for (const std::string& path : {folder + "/cordis.patch.yml", request.home + "/cordis.patch.yml"})
      DSH_TRY(composer.apply_file(path, path));
    if (request.apply_project_layer) DSH_TRY(request.apply_project_layer(composer.composition));
    for (const std::string& path : request.patch_files) DSH_TRY(composer.apply_required_file(path, "--patch " + path));
  }
  return std::move(composer.composition);
}

}  // namespace dsh
