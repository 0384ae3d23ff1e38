// A rule's path: `*`, `?` and `[…]` within a name, and `**` for any folders. It covers what lies below it too.
#pragma once

#include <string>
#include <vector>

namespace dsh {

// A path as it was named, and where it leads.
struct Place {
  static Place of(const std::string& absolute);

  std::string named;
  std::string real;  // Empty if that cannot be told.
};

class PathPattern {
 public:
  // For allowing: no link in the pattern is followed, since the model may have made it.
  static PathPattern narrow(const std::string& pattern, const std::string& workspace);
  // For refusing: it also covers where its links lead, and a bare name counts outside the workspace too.
  static PathPattern wide(const std::string& pattern, const std::string& workspace);
  // The pattern for exactly this path.
  static std::string literal(std::string_view path);

  bool surely_covers(const Place& place) const { return !place.real.empty() && covers(place.real); }
  bool may_cover(const Place& place) const { return place.real.empty() || covers(place.real) || covers(place.named); }

 private:
  bool covers(std::string_view path) const;

  std::vector<std::vector<std::string>> forms_;  // Each is a list of names from the root.
  // Kept apart, or a bare name would cover all of a workspace that happens to lie below such a folder.
  std::vector<std::string> form_outside_;
  std::string workspace_;
};

}  // namespace dsh
