#include "apps/acp/content.h"

#include <charconv>

#include "base/text.h"
#include "plugins/context/logged_context.h"

namespace dsh::acp {
namespace {

// The model's tools take a path, not a `file:` address.
std::string place_of(std::string_view uri) {
  constexpr std::string_view local = "file://";
  if (!uri.starts_with("file:///")) return text::printable(uri);
  uri.remove_prefix(local.size());
  std::string path(text::take_until(uri, '%'));
  while (!uri.empty()) {
    const std::string_view part = text::take_until(uri, '%');
    uint8_t byte = 0;
    if (part.size() >= 2 && std::from_chars(part.begin(), part.begin() + 2, byte, 16).ptr == part.begin() + 2) {
      path.append(1, static_cast<char>(byte)).append(part.substr(2));
    } else {
      path.append("%").append(part);
    }
  }
  return text::printable(path);
}

// An editor cuts a sentence into blocks at each mention, and this joins it again.
class PromptJoiner {
 public:
  void operator()(TextBlock& block) {
    if (!std::exchange(after_link_, false)) parts_.typed.emplace_back(TextBlock());
    last_text() += block.text;
  }
  void operator()(InlineImage& image) { parts_.typed.emplace_back(std::move(image)); }
  void operator()(ResourceLink& link) { add_link(link.name, place_of(link.uri)); }
  void operator()(EmbeddedResource& embedded) {
    EmbeddedResource::Contents& resource = embedded.resource;
    const std::string place = place_of(resource.uri);
    const std::string name = place.substr(place.rfind('/') + 1);
    add_link(name, place);
    if (!resource.text && resource.mime_type.starts_with("image/")) {
      parts_.typed.emplace_back(InlineImage{.data = std::move(resource.blob), .name = name});
    } else {
      const std::string body = text::clean(resource.text.value_or("[Binary data, which is not included.]"));
      parts_.context.emplace_back(
          TextBlock{tagged("file", place, text::replace_all(text::without_bom(body), "\r\n", "\n"))});
    }
  }

  PromptParts finish() && { return std::move(parts_); }

 private:
  std::string& last_text() {
    if (parts_.typed.empty() || !std::holds_alternative<TextBlock>(parts_.typed.back()))
      parts_.typed.emplace_back(TextBlock());
    return std::get<TextBlock>(parts_.typed.back()).text;
  }

  void add_link(std::string_view name, std::string_view place) {
    constexpr size_t max_name_bytes = 200;
    last_text() += fmt::format("[{}]({})", text::one_line(name, max_name_bytes), place);
    after_link_ = true;
  }

  PromptParts parts_;
  bool after_link_ = false;
};

}  // namespace

PromptParts split_prompt(std::vector<PromptBlock> blocks) {
  PromptJoiner joiner;
  for (PromptBlock& block : blocks) std::visit(joiner, block);
  return std::move(joiner).finish();
}

JsonObject text_block(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

JsonObject markdown_item(std::string_view markdown) { return {{"type", "content"}, {"content", text_block(markdown)}}; }

std::string fenced(std::string_view text) {
  size_t longest = 2;
  for (size_t start = text.find('`'); start != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_not_of('`', start), text.size());
    longest = std::max(longest, end - start);
    start = text.find('`', end);
  }
  const std::string fence(longest + 1, '`');
  return fmt::format("{0}\n{1}{2}{0}", fence, text, text.ends_with('\n') ? "" : "\n");
}

JsonObject verbatim_item(std::string_view text) { return markdown_item(fenced(text)); }

JsonObject diff_item(const FileDiff& diff) {
  JsonObject item{{"type", "diff"}, {"path", diff.path}, {"newText", diff.after}};
  if (diff.before) item["oldText"] = *diff.before;
  return item;
}

JsonObject call_fields(std::string_view id, std::string_view tool, const CallView& view, Json arguments) {
  JsonObject fields{{"toolCallId", id}, {"name", tool}, {"title", view.title}, {"kind", name_of(view.kind)}};
  fields["rawInput"] = std::move(arguments);
  if (!view.file.empty()) {
    JsonObject location{{"path", view.file}};
    if (view.line) location["line"] = *view.line;
    fields["locations"].emplace_array().emplace_back(std::move(location));
  }
  return fields;
}

}  // namespace dsh::acp
