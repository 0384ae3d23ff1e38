// Content in the protocol's shapes: what an editor sends as a prompt, and what it is shown.
#pragma once

#include "plugins/host/prompt_content.h"
#include "plugins/tools/call_view.h"

namespace dsh::acp {

struct ResourceLink {
  static constexpr std::string_view type = "resource_link";
  std::string uri;
  std::string name;

  void describe(Fields& fields) {
    fields.required("uri", uri);
    fields.required("name", name);
  }
};

struct EmbeddedResource {
  static constexpr std::string_view type = "resource";

  struct Contents {
    std::string uri;
    std::string mime_type;
    std::optional<std::string> text;
    std::string blob;

    void describe(Fields& fields) {
      fields.required("uri", uri);
      fields.sparse("mimeType", mime_type);
      fields.optional("text", text);
      fields.sparse("blob", blob);
    }
  } resource;

  void describe(Fields& fields) { fields.required("resource", resource); }
};

using PromptBlock = std::variant<TextBlock, InlineImage, ResourceLink, EmbeddedResource>;

struct PromptParts {
  std::vector<InputBlock> typed;  // With a link in the place of each resource.
  // The resources' text. It is no part of the person's message, where an `@path` in it would attach that file.
  std::vector<Block> context;
};

PromptParts split_prompt(std::vector<PromptBlock> blocks);

JsonObject text_block(std::string_view text);
// Editors render Markdown. This is a code block that the text cannot end.
std::string fenced(std::string_view text);

// These are for the `content` of a tool call.
JsonObject markdown_item(std::string_view markdown);
JsonObject verbatim_item(std::string_view text);
JsonObject diff_item(const FileDiff& diff);

// The fields that a new tool call and a request for permission share.
JsonObject call_fields(std::string_view id, std::string_view tool, const CallView& view, Json arguments);

}  // namespace dsh::acp
