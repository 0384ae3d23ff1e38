#include "plugins/providers/conversation.h"

#include <algorithm>

#include "base/bytes.h"
#include "plugins/attachments/attachments.h"
#include "plugins/llm/shared_start.h"

namespace dsh::providers {
namespace {

// Text runs at three to five bytes a token, and hardly ever at eight.
constexpr int64_t fewest_bytes_per_token = 3;
constexpr int64_t most_bytes_per_token = 8;
constexpr int64_t useful_outputs_per_window = 8;

// An image that is lost must not fail the session for ever.
Task<Part> part_for(const Context& ctx, const Target& target, const Attachment& image) {
  if (std::ranges::count(target.model->input, Modality::image) == 0)
    co_return {image_placeholder(image, "this model takes no images")};
  Result<std::string> bytes = fail("MISSING_SERVICE", "the attachments service is not active");
  if (auto* attachments = ctx.find<Attachments>()) bytes = co_await attempt(attachments->read(image));
  if (bytes) co_return {base64(*bytes), image.media_type};
  ctx.notice(fmt::format("the image {} is left out of the request: {}", image.name, bytes.error().message));
  co_return {image_placeholder(image, "its stored copy is lost")};
}

}  // namespace

Conversation& Conversation::kept_in(std::any& cache) {
  using Kept = std::shared_ptr<Conversation>;
  if (!std::any_cast<Kept>(&cache)) {
    const auto made = std::make_shared<Conversation>();
    if (const auto* start = std::any_cast<SharedStart>(&cache)) made->shared_start_ = start->transcript;
    cache = made;
  }
  return *std::any_cast<Kept&>(cache);
}

Task<std::unique_ptr<EncodedHistory>> Conversation::begin(const Context& ctx, const Protocol& protocol,
                                                          const Target& target) const {
  if (!shared_start_ || sealed_from_ > 0) co_return protocol.history(target);
  Conversation& shared = kept_in(shared_start_->encoded);
  if (!shared.branching_) shared.branching_ = std::make_shared<Turnstile>();
  const Turnstile::Pass pass = co_await shared.branching_->enter();
  co_await shared.update(ctx, protocol, target, *shared_start_);
  co_return shared.history_->branch();
}

Task<EncodedHistory::Bytes> Conversation::update(const Context& ctx, const Protocol& protocol, const Target& target,
                                                 const Transcript& transcript) {
  if (!history_ || history_->target() != target) {
    history_ = co_await begin(ctx, protocol, target);
    if (std::exchange(model_, target.model->id) != target.model->id) note_count(0, 0);
  }
  while (history_->message_count() < transcript.messages.size()) {
    const auto message = transcript.messages[history_->message_count()];
    StringMap<Part> images;
    for (const Attachment* image : images_of(*message)) images[image->id] = co_await part_for(ctx, target, *image);
    history_->add(*message, images, history_->message_count() >= sealed_from_);
  }
  co_return history_->settled();
}

bool Conversation::drop_seals() {
  if (!history_->has_seals()) return false;
  sealed_from_ = history_->message_count();
  history_.reset();
  return true;
}

void Conversation::note_count(int64_t weight, int64_t tokens) {
  counted_weight_ = weight;
  counted_tokens_ = tokens;
}

bool Conversation::seems_cut(int64_t weight, int64_t tokens) { return tokens < weight / most_bytes_per_token; }

bool Conversation::first_cut() {
  return shared_start_ ? kept_in(shared_start_->encoded).first_cut() : !std::exchange(told_of_cut_, true);
}

int64_t Conversation::estimate(int64_t weight, int64_t bytes_per_token) const {
  return counted_tokens_ + (weight - counted_weight_) / bytes_per_token;
}

int64_t Conversation::most_tokens(int64_t weight) const { return estimate(weight, fewest_bytes_per_token); }

int64_t Conversation::room(int64_t weight, int64_t window) const {
  // Caution alone must not starve the reply, as it would after each resume of a long session. If the room is not
  // there, the server's refusal says how much is.
  const int64_t useful = std::min(window - estimate(weight, most_bytes_per_token), window / useful_outputs_per_window);
  return std::max({window - most_tokens(weight), useful, least_output_tokens});
}

}  // namespace dsh::providers
