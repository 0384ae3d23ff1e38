// Content as clients send it, with the bytes of images in line.
#pragma once

#include "kernel/context.h"
#include "plugins/llm/message.h"

namespace dsh {

struct InlineImage {
  static constexpr std::string_view type = "image";

  std::string data;
  std::string mime_type;
  std::string name;
  std::optional<Attachment> attachment;

  void describe(Fields& fields) {
    fields.sparse("data", data, "A PNG, JPEG, WebP or GIF in base64.");
    fields.sparse("mimeType", mime_type, "Not needed: the bytes decide.");
    fields.sparse("name", name);
    fields.optional("attachment", attachment, "In place of `data`: an image from an event.");
  }
};

using InputBlock = std::variant<TextBlock, InlineImage>;

// Stores the images with the `attachments` service. Fails as that does, or with INVALID_VALUE.
Task<std::vector<ResultBlock>> admit_blocks(const Context& ctx, std::vector<InputBlock> blocks, Stop stop);
// The same for a person's message, which must not be blank.
Task<std::vector<Block>> admit_prompt(const Context& ctx, std::vector<InputBlock> blocks, Stop stop);

}  // namespace dsh
