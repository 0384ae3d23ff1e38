#include "plugins/host/prompt_content.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "plugins/attachments/attachments.h"

namespace dsh {
namespace {

constexpr ptrdiff_t max_images = 100;

bool is_image(const InputBlock& block) { return std::holds_alternative<InlineImage>(block); }

Task<Attachment> store(const Context& ctx, InlineImage image, Stop stop) {
  const auto service = [&] -> Result<Attachments*> {
    if (auto* attachments = ctx.find<Attachments>()) return attachments;
    return fail("UNSUPPORTED_CONTENT", "images need the row attachment-local");
  };
  // What a client says of a stored image is not trusted, so that one is measured anew.
  std::string bytes =
      image.attachment ? co_await (co_await service())->read(*image.attachment) : co_await from_base64(image.data);
  const std::string name = text::one_line(image.attachment ? image.attachment->name : image.name, 200);
  co_return co_await (co_await service())->add_image(std::move(bytes), name.empty() ? "image" : name, std::move(stop));
}

}  // namespace

Task<std::vector<ResultBlock>> admit_blocks(const Context& ctx, std::vector<InputBlock> blocks, Stop stop) {
  if (std::ranges::count_if(blocks, is_image) > max_images)
    co_return fail("INVALID_VALUE", "a message may have {} images at most", max_images);
  std::vector<ResultBlock> content;
  for (InputBlock& block : blocks) {
    if (const auto* words = std::get_if<TextBlock>(&block)) {
      content.emplace_back(TextBlock{text::clean(words->text)});
    } else {
      content.emplace_back(ImageBlock{co_await store(ctx, std::get<InlineImage>(std::move(block)), stop)});
    }
  }
  co_return content;
}

Task<std::vector<Block>> admit_prompt(const Context& ctx, std::vector<InputBlock> blocks, Stop stop) {
  // Strict servers refuse an empty block.
  std::erase_if(blocks, [](const InputBlock& block) {
    return !is_image(block) && text::trim(std::get<TextBlock>(block).text).empty();
  });
  if (blocks.empty()) co_return fail("INVALID_VALUE", "the message is blank");
  std::vector<Block> content;
  for (ResultBlock& block : co_await admit_blocks(ctx, std::move(blocks), std::move(stop)))
    std::visit([&](auto& each) { content.emplace_back(std::move(each)); }, block);
  co_return content;
}

}  // namespace dsh
